// Package process tells which client a process of Tongs runs under and whether a process still
// runs, and ends one with its children.
package process

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// An ID names one process for good, although its number is used again. The zero ID names none.
type ID struct {
	// Machine tells apart those whose numbers mean different things.
	Machine string `json:"machine"`
	PID     int    `json:"pid"`
	Start   uint64 `json:"start"`
}

func (id ID) String() string { return fmt.Sprintf("%d-%d", id.PID, id.Start) }

type info struct {
	name   string
	parent int
	start  uint64
}

var machine = sync.OnceValue(func() string {
	name, _ := os.Hostname()                         // without one, the start times still differ
	namespace, _ := os.Readlink("/proc/self/ns/pid") // only Linux has them
	return name + namespace
})

// Self returns this process.
var Self = sync.OnceValue(func() ID {
	p, ok := lookUp(os.Getpid())
	if !ok {
		return ID{}
	}
	return ID{machine(), os.Getpid(), p.start}
})

// IsGone reports whether the process is known to have ended. One on another machine is not.
func (id ID) IsGone() bool {
	if id.Machine != machine() {
		return false
	}
	p, ok := lookUp(id.PID)
	return !ok || p.start != id.Start
}

// launchers only stand between a client and what it starts.
var launchers = strings.Fields("sh bash dash zsh fish ksh ash busybox env timeout cmd powershell pwsh tongs")

// Client returns the nearest ancestor that is no shell or other launcher.
func Client() ID {
	for pid := os.Getppid(); pid > 1; {
		p, ok := lookUp(pid)
		if !ok {
			break
		}
		if name := strings.ToLower(p.name); !slices.Contains(launchers, strings.TrimSuffix(name, filepath.Ext(name))) {
			return ID{machine(), pid, p.start}
		}
		pid = p.parent
	}
	return ID{}
}

// KillTree kills a process and its descendants. It spares a daemon, which has left its parent.
// A process group would take less, but would keep the process from prompting at the terminal.
func KillTree(root *os.Process) error {
	children := map[int][]ID{}
	for _, pid := range running() {
		if p, ok := lookUp(pid); ok {
			children[p.parent] = append(children[p.parent], ID{PID: pid, Start: p.start})
		}
	}
	top, _ := lookUp(root.Pid) // if it has ended, Kill says so
	if err := root.Kill(); err != nil {
		return err
	}
	for queue := []ID{{PID: root.Pid, Start: top.start}}; len(queue) > 0; queue = queue[1:] {
		for _, child := range children[queue[0].PID] {
			if child.Start < queue[0].Start { // on Windows, that of an earlier process with this number
				continue
			}
			if p, err := os.FindProcess(child.PID); err == nil {
				_, _ = p.Kill(), p.Release() // it may have ended
			}
			queue = append(queue, child)
		}
		delete(children, queue[0].PID)
	}
	return nil
}
