package keeper

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
)

// killGrace is how long a process has between SIGTERM and SIGKILL.
const killGrace = time.Second

// A process is a row of the system's process table. Its id and start name it for good.
type process struct {
	identity
	parent, session int
}

type identity struct {
	pid   int
	start int64
}

// A tree is all the processes that a command has started. A process belongs to it
// if it is in the command's session, has its mark in its environment, or descends
// from one that belongs. Each signal follows a fresh look at the process table.
type tree struct {
	leader       int
	mark         string
	leaderReaped atomic.Bool // from then on, the leader's id may be given to a stranger
}

// alive reads the process table only if the session has members, which is rare.
func (t *tree) alive() bool {
	return sessionHasMembers(t.leader) && len(t.members(nil, false)) > 0
}

// members returns the live members, counting those that are known from before.
func (t *tree) members(known map[identity]bool, byMark bool) map[identity]bool {
	table := processes()
	session, children := t.leader, map[int][]process{}
	for _, p := range table {
		children[p.parent] = append(children[p.parent], p)
		if p.pid == t.leader && t.leaderReaped.Load() {
			session = -1
		}
	}
	found := map[identity]bool{}
	var add func(process)
	add = func(p process) {
		if !found[p.identity] {
			found[p.identity] = true
			for _, child := range children[p.pid] {
				add(child)
			}
		}
	}
	for _, p := range table {
		if p.session == session || known[p.identity] || byMark && hasEnv(p.pid, t.mark) {
			add(p)
		}
	}
	return found
}

// kill asks the tree to end, and then insists. It gives up on what it may not signal.
func (t *tree) kill() {
	members := t.members(nil, true)
	// The oldest first, or a shell would see its child end, and go on with its script before it is told.
	byAge := func(a, b identity) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.pid, b.pid)) }
	for _, p := range slices.SortedFunc(maps.Keys(members), byAge) {
		_ = syscall.Kill(p.pid, syscall.SIGTERM)
		_ = syscall.Kill(p.pid, syscall.SIGCONT)
	}
	for began := time.Now(); len(members) > 0 && time.Since(began) < 3*killGrace; {
		time.Sleep(10 * time.Millisecond)
		members = t.members(members, true)
		if time.Since(began) > killGrace {
			for p := range members {
				_ = syscall.Kill(p.pid, syscall.SIGKILL)
			}
		}
	}
}
