package proc

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

const getTermios = unix.TCGETS

// ownedAttr returns cmd's attributes, set so that it dies with the thread that
// starts it. The caller keeps that thread locked until cmd has ended.
func ownedAttr(cmd *exec.Cmd) *syscall.SysProcAttr {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = unix.SIGKILL
	return cmd.SysProcAttr
}
