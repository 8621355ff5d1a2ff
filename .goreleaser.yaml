version: 2
project_name: pawl

builds:
  - main: ./cmd/pawl
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    # Go stamps the tag into the binary, which is where `pawl version` reads it.
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files: [LICENSE, README.md, CONTRIBUTING.md, docs/*, deploy/*, examples/*/*.go, internal/workbench/skill.md]

checksum:
  name_template: checksums.txt
