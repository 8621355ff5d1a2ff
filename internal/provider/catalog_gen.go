//go:build ignore

// This writes catalog.jsonl from the data in the release of catwalk that its argument names.
package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io/fs"
	"log"
	"os"
	"os/exec"
)

type provider struct {
	ID      string `json:"id"`
	Default string `json:"default_large_model_id"`
	Models  []struct {
		ID        string   `json:"id"`
		In        float64  `json:"cost_per_1m_in"`
		Out       float64  `json:"cost_per_1m_out"`
		InCached  float64  `json:"cost_per_1m_in_cached,omitempty"`
		OutCached float64  `json:"cost_per_1m_out_cached,omitempty"`
		Window    int      `json:"context_window"`
		Output    int      `json:"default_max_tokens"`
		Vision    bool     `json:"supports_attachments,omitempty"`
		Efforts   []string `json:"reasoning_levels,omitempty"`
	} `json:"models"`
}

func main() {
	// The command also fails if the module's code needs a newer Go, which its data does not.
	said, err := exec.Command("go", "mod", "download", "-json", os.Args[1]).Output()
	var module struct{ Zip string }
	if json.Unmarshal(said, &module) != nil || module.Zip == "" {
		log.Fatalf("%v: %s", err, said)
	}
	archive := must(zip.OpenReader(module.Zip))
	files := must(fs.Glob(archive, os.Args[1]+"/internal/providers/configs/*.json"))
	all := map[string]provider{}
	for _, file := range files {
		var p provider
		check(json.Unmarshal(must(fs.ReadFile(archive, file)), &p))
		all[p.ID] = p
	}
	var lines bytes.Buffer
	for _, id := range []string{"anthropic", "openai", "gemini", "xai", "azure", "bedrock", "bedrock-europe", "cerebras", "deepseek", "groq", "openrouter", "vertexai"} {
		if len(all[id].Models) == 0 {
			log.Fatalf("%s has no models of %s", os.Args[1], id)
		}
		check(json.NewEncoder(&lines).Encode(all[id]))
	}
	check(os.WriteFile("catalog.jsonl", lines.Bytes(), 0o600))
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
