// Package proc runs other programs. [Run] is for an agent's command, of which
// nothing may be left afterwards. [Foreground] is for a person's own, which should
// behave as if they had started it directly.
package proc

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

const (
	// grace is how long a process has between being asked to end and being killed.
	grace = time.Second
	// killWait bounds the wait for a process that cannot be killed, such as another user's.
	killWait = 2 * time.Second
	// noCode is the exit code of a command that did not start, or did not end.
	noCode = -1
)

// Run runs cmd without a controlling terminal and returns its exit code, or
// 128+N if signal N ended it. Whatever the command leaves behind is ended. If
// ctx ends first, so does the command, and the error is the context's cause.
//
// Everything that the command printed reaches cmd.Stdout and cmd.Stderr before
// Run returns, and nothing does afterwards. Run does not wait for a read of
// cmd.Stdin that blocks. It takes over cmd, which must not come from
// [exec.CommandContext].
func Run(ctx context.Context, cmd *exec.Cmd) (code int, err error) {
	if ctx.Err() != nil {
		return noCode, context.Cause(ctx)
	}
	if runtime.GOOS == "windows" {
		if err := checkBatch(cmd.Path, cmd.Args); err != nil {
			return noCode, err
		}
	}
	// Linux sends the parent-death signal when the thread that forked ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	var pipes pipeSet
	defer func() {
		if failed := pipes.finish(); err == nil {
			err = failed
		}
	}()
	if err := pipes.connect(cmd); err != nil {
		return noCode, err
	}
	t, err := startTree(cmd)
	if err != nil {
		return noCode, err
	}
	pipes.started()

	exited := make(chan struct{})
	go func() {
		defer close(exited)
		t.awaitLeader()
	}()
	select {
	case <-exited:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	end(t)
	select {
	case <-exited:
	case <-time.After(killWait):
		go func() {
			<-exited
			_ = t.release() // nobody is left to tell
		}()
		return noCode, err
	}
	if failed := t.release(); cmd.ProcessState == nil {
		return noCode, errors.Join(err, failed)
	}
	return exitCode(cmd.ProcessState), err
}

// end asks every process in t to end, and kills those that do not.
func end(t *tree) {
	if !t.terminate() || within(grace, func() bool { return !t.alive() }) {
		return
	}
	// Killing again and again catches what was forked in the meantime.
	within(killWait, func() bool { return !t.kill() })
}

// within polls done until it holds, and reports whether it did in time.
func within(limit time.Duration, done func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok {
		return statusCode(status)
	}
	return state.ExitCode()
}

// statusCode follows the shell's convention.
func statusCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
