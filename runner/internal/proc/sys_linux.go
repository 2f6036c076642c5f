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

// tether has the kernel kill a process group if this process dies, even of SIGKILL.
// The parent-death signal would reach the group's leader alone. Calling cut kills the
// group too, and never a later one of the same id.
//
// Each end of a pipe is set to signal the group when the other closes, as there is
// no telling which the kernel closes first.
func tether(group int) (cut func()) {
	var ends [2]int
	if unix.Pipe2(ends[:], unix.O_CLOEXEC) != nil {
		return func() {} // the leader still dies
	}
	for _, end := range ends {
		for _, set := range [][2]int{{unix.F_SETOWN, -group}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
			if _, err := unix.FcntlInt(uintptr(end), set[0], set[1]); err != nil {
				break
			}
		}
	}
	return func() { _, _ = unix.Close(ends[0]), unix.Close(ends[1]) }
}
