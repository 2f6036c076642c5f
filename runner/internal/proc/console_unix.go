//go:build unix

package proc

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// A console is a pseudo-terminal that stands between a command and the person's
// terminal. It is the command's controlling terminal, so even what the command
// writes to /dev/tty is masked.
type console struct {
	master     *os.File
	in, out    *os.File
	suspendKey chan struct{}
	undo       func() // set while the keyboard is attached
}

// openConsole puts a new console in place of each of cmd's streams that is the
// person's terminal.
func openConsole(cmd *exec.Cmd, t Streams, pipes *pipeSet) (*console, error) {
	master, slave, err := openPTY()
	if err != nil {
		return nil, fmt.Errorf("open a pseudo-terminal (or pipe the output to do without): %w", err)
	}
	// If the command closed the last slave, the pump would end and hang up on it.
	pipes.held = append(pipes.held, slave)
	pipes.carry(t.MaskedOut, master)
	c := &console{master: master, in: t.In, out: t.Out, suspendKey: make(chan struct{}, 1)}
	c.resize()
	// In the background, the modes are those of some other program.
	if modes, err := withFD(t.Out, term.GetState); err == nil && ours(t.Out) {
		setModes(slave, modes)
	}

	attr := ownedAttr(cmd)
	attr.Setsid, attr.Setctty, attr.Ctty = true, true, 1
	cmd.Stdout = slave
	if isTerminal(t.In) {
		cmd.Stdin = slave
	} else if cmd.Stdin, err = pipes.input(cmd.Stdin); err != nil {
		return nil, err
	}
	if sameFile(t.Out, t.Err) {
		cmd.Stderr = slave
		return c, nil
	}
	cmd.Stderr, err = pipes.output(t.MaskedErr)
	return c, err
}

// openPTY returns a master on which deadlines work, as pty.Open's blocks.
func openPTY() (master, slave *os.File, err error) {
	blocking, slave, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		if err = unix.SetNonblock(fd, true); err == nil {
			return os.NewFile(uintptr(fd), blocking.Name()), slave, nil
		}
		_ = unix.Close(fd) // the first error says more
	}
	slave.Close()
	return nil, nil, err
}

func (c *console) resize() {
	size, err := withFD(c.out, func(fd int) (*unix.Winsize, error) { return unix.IoctlGetWinsize(fd, unix.TIOCGWINSZ) })
	if err == nil {
		adjust(c.master, func(fd int) error { return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, size) })
	}
}

// hangUpIfGone closes the console if the person's terminal has closed. The
// kernel then sends the command SIGHUP, and ends its reads.
func (c *console) hangUpIfGone() bool {
	if isTerminal(c.out) {
		return false
	}
	c.master.Close()
	return true
}

// keyboard returns the terminal to take keys from, or nil if there is none now.
func (c *console) keyboard() *os.File {
	if isTerminal(c.in) {
		return c.in
	}
	// With input piped, the keys may be meant for the program before us. Take
	// them only once the command acts like a pager or a password prompt.
	const plain = unix.ECHO | unix.ICANON
	if modes, err := termios(c.master); err == nil && modes.Lflag&plain != plain {
		return c.out
	}
	return nil
}

// attach starts passing on keys, raw, unless we are in the background.
func (c *console) attach() {
	if c.undo != nil {
		return
	}
	keyboard := c.keyboard()
	if keyboard == nil || !ours(keyboard) {
		return
	}
	stopped, stop, err := os.Pipe()
	if err != nil {
		return // the next check tries again
	}
	saved, err := withFD(keyboard, term.MakeRaw)
	if err != nil {
		stopped.Close()
		stop.Close()
		return
	}
	done := make(chan struct{})
	_ = c.master.SetWriteDeadline(time.Time{}) // fails only once closed
	go func() {
		defer close(done)
		defer stopped.Close()
		c.passKeys(keyboard, stopped)
	}()
	c.undo = func() {
		stop.Close()
		_ = c.master.SetWriteDeadline(time.Now())
		<-done
		setModes(keyboard, saved)
	}
}

// detach gives the keyboard back as it was.
func (c *console) detach() {
	if c.undo != nil {
		c.undo()
		c.undo = nil
	}
}

func (c *console) passKeys(keyboard, stopped *os.File) {
	buf := make([]byte, 4<<10)
	for {
		n, err := withFD(keyboard, func(fd int) (int, error) { return readUnless(int(stopped.Fd()), fd, buf) })
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN) {
			continue
		}
		if n <= 0 {
			c.hangUpIfGone()
			return
		}
		// The kernel drops SIGTSTP for a session leader's group, so Ctrl-Z needs our help.
		modes, err := termios(c.master)
		suspends := err == nil && modes.Lflag&unix.ISIG != 0 && isKey(modes.Cc[unix.VSUSP]) &&
			bytes.IndexByte(buf[:n], modes.Cc[unix.VSUSP]) >= 0
		if _, err := c.master.Write(buf[:n]); err != nil {
			return
		}
		if suspends {
			select {
			case c.suspendKey <- struct{}{}:
			default:
			}
		}
	}
}

// isKey reports whether a control character is in use, on Linux and on the BSDs.
func isKey(char byte) bool { return char != 0 && char != 0xff }

// readUnless reads from fd, or returns no bytes once stop is readable. A read
// left waiting would steal the shell's next key, and fd cannot be made
// non-blocking, as the shell shares it. On macOS only select works on terminals.
func readUnless(stop, fd int, buf []byte) (int, error) {
	var ready unix.FdSet
	if max(stop, fd) >= 1024 {
		return 0, unix.EMFILE
	}
	ready.Set(stop)
	ready.Set(fd)
	if _, err := unix.Select(max(stop, fd)+1, &ready, nil, nil, nil); err != nil || ready.IsSet(stop) {
		return 0, err
	}
	return unix.Read(fd, buf)
}

// ours reports whether we may use tty without disturbing another job.
func ours(tty *os.File) bool {
	group := foreground(tty)
	return group <= 0 || group == syscall.Getpgrp()
}
