package keeper

import (
	"bytes"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

func executable() (string, error) { return os.Executable() }

// processes lists the processes that are not zombies.
func processes() []process {
	const zombie = 5 // SZOMB
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var table []process
	for i := range infos {
		info := &infos[i]
		pid := int(info.Proc.P_pid)
		if session, err := unix.Getsid(pid); err == nil && pid > 0 && info.Proc.P_stat != zombie {
			table = append(table, process{identity{pid, info.Proc.P_starttime.Nano()}, int(info.Eproc.Ppid), session})
		}
	}
	return table
}

func hasEnv(pid int, entry string) bool {
	argsAndEnv, _ := unix.SysctlRaw("kern.procargs2", pid)
	return bytes.Contains(argsAndEnv, []byte("\x00"+entry+"\x00"))
}

func sessionHasMembers(session int) bool {
	return slices.ContainsFunc(processes(), func(p process) bool { return p.session == session })
}
