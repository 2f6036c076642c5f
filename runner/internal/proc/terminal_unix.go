//go:build unix

package proc

import (
	"os"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

func termios(tty *os.File) (*unix.Termios, error) {
	return withFD(tty, func(fd int) (*unix.Termios, error) { return unix.IoctlGetTermios(fd, getTermios) })
}

func isTerminal(f *os.File) bool {
	_, err := termios(f)
	return err == nil
}

func sameFile(a, b *os.File) bool {
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// foreground returns the process group that has tty, or 0 if it will not say.
func foreground(tty *os.File) int {
	group, _ := withFD(tty, func(fd int) (int, error) { return unix.IoctlGetInt(fd, unix.TIOCGPGRP) })
	return group
}

func setForeground(tty *os.File, group int) {
	adjust(tty, func(fd int) error { return unix.IoctlSetPointerInt(fd, unix.TIOCSPGRP, group) })
}

func setModes(tty *os.File, modes *term.State) {
	adjust(tty, func(fd int) error { return term.Restore(fd, modes) })
}

// adjust changes a terminal's settings. That fails once the terminal has
// closed, when they no longer matter.
func adjust(tty *os.File, change func(fd int) error) {
	_, _ = withFD(tty, func(fd int) (struct{}, error) { return struct{}{}, change(fd) })
}
