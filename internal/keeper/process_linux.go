package keeper

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// executable names this very build, even after its file was replaced or removed.
func executable() (string, error) {
	const self = "/proc/self/exe"
	if _, err := os.Stat(self); err == nil {
		return self, nil
	}
	return os.Executable()
}

// processes lists the processes that are not zombies.
func processes() []process {
	entries, _ := os.ReadDir("/proc")
	var table []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// The fields of proc_pid_stat(5) from the third on: the name before them may hold anything.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < 20 || fields[0] == "Z" {
			continue
		}
		p := process{identity: identity{pid: pid}}
		p.parent, _ = strconv.Atoi(fields[1])
		p.session, _ = strconv.Atoi(fields[3])
		p.start, _ = strconv.ParseInt(fields[19], 10, 64)
		table = append(table, p)
	}
	return table
}

func hasEnv(pid int, entry string) bool {
	env, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return bytes.Contains(append([]byte{0}, env...), []byte("\x00"+entry+"\x00"))
}

// sessionHasMembers is asked after every command, so it opens no process's files.
func sessionHasMembers(session int) bool {
	proc, err := os.Open("/proc")
	if err != nil {
		return false
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(0)
	return slices.ContainsFunc(names, func(name string) bool {
		if name[0] > '9' {
			return false
		}
		pid, _ := strconv.Atoi(name)
		sid, _ := unix.Getsid(pid)
		return sid == session
	})
}
