//go:build unix && !linux

package proc

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// A tree is a command's process group. The group's id cannot be reused while it
// has a member, and is not signalled again once it is found to have none.
type tree struct {
	cmd     *exec.Cmd
	waitErr error
}

func startTree(cmd *exec.Cmd) (*tree, error) {
	ownedAttr(cmd).Setsid = true
	return &tree{cmd: cmd}, cmd.Start()
}

func (t *tree) awaitLeader()   { t.waitErr = t.cmd.Wait() }
func (t *tree) release() error { return t.waitErr }
func (t *tree) alive() bool    { return t.signal(0) }

// terminate and kill report whether they found anything to end.
func (t *tree) terminate() bool { return t.signal(unix.SIGTERM) && t.signal(unix.SIGCONT) }
func (t *tree) kill() bool      { return t.signal(unix.SIGKILL) }

func (t *tree) signal(sig syscall.Signal) bool {
	return unix.Kill(-t.cmd.Process.Pid, sig) == nil
}
