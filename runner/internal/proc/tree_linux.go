package proc

import (
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// markerPrefix starts the name of a variable that tells a run's descendants
// from other processes. The random part is in the name, so nested runs keep both.
const markerPrefix = "PROC_TREE_"

// A tree is a command and its descendants. The leader stays unreaped until
// release, so that its id, which also names its group and session, cannot pass
// to another process.
type tree struct {
	cmd    *exec.Cmd
	leader process
	marker []byte
	untie  func()
	// known holds the start time of each member seen so far, as the parent that
	// proved it one may be gone by the next look.
	known map[int]uint64
}

func startTree(cmd *exec.Cmd) (*tree, error) {
	marker := markerPrefix + rand.Text() + "=1"
	cmd.Env = append(cmd.Environ(), marker)
	ownedAttr(cmd).Setsid = true
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	// Without a /proc of our own, only the process group can be ended.
	var leader process
	if p, ok := readProcess(cmd.Process.Pid); ok && p.parent == os.Getpid() {
		leader = p
	}
	return &tree{cmd: cmd, leader: leader, marker: []byte(marker), untie: tether(cmd.Process.Pid), known: map[int]uint64{}}, nil
}

func (t *tree) awaitLeader() {
	var info unix.Siginfo
	for errors.Is(unix.Waitid(unix.P_PID, t.cmd.Process.Pid, &info, unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
}

func (t *tree) release() error {
	t.untie()
	return t.cmd.Wait()
}

func (t *tree) alive() bool { return t.leader.pid == 0 || len(t.members()) > 0 }

// terminate and kill report whether they found anything to end.
func (t *tree) terminate() bool { return t.signal(unix.SIGTERM, unix.SIGCONT) }
func (t *tree) kill() bool      { return t.signal(unix.SIGKILL) }

func (t *tree) signal(signals ...syscall.Signal) bool {
	members := t.members() // first, while parents still vouch for their children
	group := t.cmd.Process.Pid
	for _, sig := range signals {
		if t.leader.pid == 0 {
			sig = unix.SIGKILL // there is no telling when the group has ended
		}
		_ = unix.Kill(-group, sig) // the group may be empty
		for _, p := range members {
			if p.group != group {
				p.signal(sig)
			}
		}
	}
	return len(members) > 0
}

// members lists the tree's live processes.
func (t *tree) members() []process {
	if t.leader.pid == 0 {
		return nil
	}
	var others, live []process
	// A process can create a session but not join one, so a member's whole
	// session descends from the command.
	pids, sessions := map[int]bool{}, map[int]bool{t.leader.pid: true}
	admit := func(p process) {
		pids[p.pid], sessions[p.session], t.known[p.pid] = true, true, p.start
		if !p.dead {
			live = append(live, p)
		}
	}
	for p := range processes() {
		if p.start < t.leader.start {
			continue
		}
		if start, ok := t.known[p.pid]; ok && start == p.start || sessions[p.session] || pids[p.parent] || p.hasVariable(t.marker) {
			admit(p)
		} else {
			others = append(others, p)
		}
	}
	// Ids wrap around, so a child may be listed before its parent.
	for grew := true; grew; {
		grew = false
		for _, p := range others {
			if !pids[p.pid] && (sessions[p.session] || pids[p.parent]) {
				admit(p)
				grew = true
			}
		}
	}
	return live
}
