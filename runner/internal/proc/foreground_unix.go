//go:build unix

package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A job is a person's running command. It has a process group of its own, so a
// signal reaches either it or us, never both, and what reaches us is passed on.
// One goroutine both reaps and signals it, so its id is never used when stale.
type job struct {
	pid     int // also its group's; 0 once reaped
	code    int
	err     error
	console *console // nil without a pseudo-terminal
	tty     *os.File // our controlling terminal, or nil
	byGroup bool     // see ByGroup
	asked   bool     // to stop, by a SIGTSTP that we passed on
}

func runForeground(ctx context.Context, cmd *exec.Cmd, t Streams) (int, error) {
	// Linux sends the parent-death signal when the thread that forked ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	j := &job{code: noCode, byGroup: slices.Contains(cmd.Env, ByGroup)}
	if tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0); err == nil {
		j.tty = tty
		defer tty.Close()
	}
	signals := listen()
	defer signal.Stop(signals)

	var pipes pipeSet
	if err := j.start(cmd, t, &pipes); err != nil {
		return noCode, errors.Join(err, pipes.finish())
	}
	group := j.pid
	j.supervise(ctx, signals)
	_ = cmd.Process.Release() // reaped already
	j.reclaimTerminal(group)

	// A pager may take its time over the rest, and Ctrl-Z must work meanwhile.
	drained := make(chan error)
	go func() { drained <- pipes.finish() }()
	for {
		select {
		case sig := <-signals:
			if sig == unix.SIGTSTP {
				j.asked = true
				j.suspend()
			}
		case err := <-drained:
			if j.err == nil && !errors.Is(err, unix.EPIPE) {
				j.err = err
			}
			return j.code, j.err
		}
	}
}

func listen() chan os.Signal {
	signals := make(chan os.Signal, 64)
	// Hearing SIGPIPE turns it into a write error, where Go would end the process.
	signal.Notify(signals, unix.SIGCHLD, unix.SIGCONT, unix.SIGWINCH, unix.SIGPIPE)
	for _, sig := range []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGTSTP} {
		if !signal.Ignored(sig) { // under nohup, the command must ignore it too
			signal.Notify(signals, sig)
		}
	}
	return signals
}

func (j *job) start(cmd *exec.Cmd, t Streams, pipes *pipeSet) (err error) {
	if isTerminal(t.Out) {
		j.console, err = openConsole(cmd, t, pipes)
	} else {
		ownedAttr(cmd).Setpgid = true
		err = pipes.connect(cmd)
	}
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	pipes.started()
	j.pid = cmd.Process.Pid
	return nil
}

// supervise returns when the command has ended.
func (j *job) supervise(ctx context.Context, signals <-chan os.Signal) {
	var (
		cancelled      = ctx.Done()
		overdue, check <-chan time.Time
		suspendKey     <-chan struct{}
	)
	if j.console != nil {
		// Nothing announces that we were brought to the foreground, or that the
		// command has changed its terminal's modes.
		check, suspendKey = time.Tick(100*time.Millisecond), j.console.suspendKey
		j.console.attach()
		defer j.console.detach()
	}
	for j.pid != 0 {
		select {
		case sig := <-signals:
			j.handle(sig.(syscall.Signal))
		case <-check:
			j.console.attach()
		case <-suspendKey:
			// A shell inside the console sees to its own jobs.
			if foreground(j.console.master) == j.pid {
				send(-j.pid, unix.SIGSTOP)
			}
		case <-cancelled:
			j.err, cancelled, overdue = context.Cause(ctx), nil, time.After(grace)
			send(-j.pid, unix.SIGTERM)
			send(-j.pid, unix.SIGCONT)
		case <-overdue:
			send(-j.pid, unix.SIGKILL)
		}
	}
}

func (j *job) handle(sig syscall.Signal) {
	switch sig {
	case unix.SIGCHLD:
		j.reap()
	case unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2:
		if j.byGroup {
			send(-j.pid, sig)
		} else {
			send(j.pid, sig)
		}
	case unix.SIGINT, unix.SIGQUIT: // a terminal sends these to a whole group
		send(-j.pid, sig)
	case unix.SIGHUP:
		if j.console == nil || !j.console.hangUpIfGone() || j.byGroup {
			send(-j.pid, sig)
		}
	case unix.SIGWINCH:
		if j.console != nil {
			j.console.resize()
		} else {
			send(-j.pid, sig)
		}
	case unix.SIGTSTP:
		if j.console != nil && !j.byGroup {
			sig = unix.SIGSTOP // the kernel drops SIGTSTP for a session leader's group
		}
		j.asked = true
		send(-j.pid, sig) // we follow once it has stopped
	case unix.SIGCONT:
		if j.console != nil {
			j.console.resize()
			j.console.attach()
		}
		send(-j.pid, sig)
	}
}

func (j *job) reap() {
	var status syscall.WaitStatus
	pid, err := syscall.Wait4(j.pid, &status, syscall.WNOHANG|syscall.WUNTRACED, nil)
	switch {
	case err != nil:
		j.pid, j.err = 0, fmt.Errorf("wait for the command: %w", err)
	case pid == 0:
	case status.Exited() || status.Signaled():
		j.pid, j.code = 0, statusCode(status)
	default:
		j.stopped(status.StopSignal())
	}
}

// stopped does for the command's group what a shell does for ours.
func (j *job) stopped(by syscall.Signal) {
	wantsTerminal := by == unix.SIGTTIN || by == unix.SIGTTOU
	switch {
	case j.tty == nil && j.console == nil:
		// Whoever stopped it will continue it.
	case wantsTerminal && j.console == nil && foreground(j.tty) == syscall.Getpgrp():
		// Lent only on demand, so that a pager behind us keeps the keyboard.
		setForeground(j.tty, j.pid)
		send(-j.pid, unix.SIGCONT)
	case !j.suspend() && !wantsTerminal:
		send(-j.pid, unix.SIGCONT)
	}
}

// suspend stops us. It declines if our group leads its session, as there is
// then no shell to continue it.
func (j *job) suspend() bool {
	target := 0 // the rest of our pipeline has not heard of it
	if j.asked {
		target, j.asked = os.Getpid(), false
	}
	if session, _ := unix.Getsid(0); j.tty == nil || session == syscall.Getpgrp() {
		return false
	}
	if j.console != nil {
		j.console.detach()
	}
	send(target, unix.SIGSTOP)
	return true
}

// reclaimTerminal takes back the terminal if it was lent to the given group.
func (j *job) reclaimTerminal(group int) {
	if j.tty != nil && foreground(j.tty) == group {
		signal.Ignore(unix.SIGTTOU) // or asking from the background would stop us
		setForeground(j.tty, syscall.Getpgrp())
	}
}

func send(target int, sig syscall.Signal) {
	_ = unix.Kill(target, sig) // the target may have just ended
}
