package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
	"time"

	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/runner/internal/proc"
)

// quotedOutput bounds each stream in an error, which clients keep short.
const quotedOutput = 2 << 10

var errTimedOut = errors.New("timed out")

// command is an agent's, before it has arguments or secrets.
func (r *Runner) command(p program, dir string) *exec.Cmd {
	return &exec.Cmd{Path: p.path, Args: []string{p.path}, Dir: dir, Env: r.cleanEnviron(p)}
}

func (r *Runner) checkRoom(running int64) error {
	if running > int64(r.limits.MaxRunning) {
		return refuse("%d commands are running already; wait for one to end", running-1)
	}
	return nil
}

// captured returns the Run of an agent's command or script.
func (r *Runner) captured(l *launch, timeout time.Duration, hide func(context.Context) (mask.Sanitizer, error), started func()) func(context.Context, *Call) (ExecResult, error) {
	return func(ctx context.Context, call *Call) (ExecResult, error) {
		defer r.running.Add(-1)
		if err := r.checkRoom(r.running.Add(1)); err != nil {
			return ExecResult{}, err
		}
		var further mask.Sanitizer
		if hide != nil {
			var err error
			if further, err = hide(ctx); err != nil {
				return ExecResult{}, err
			}
		}
		ctx, cancel := context.WithTimeoutCause(ctx, timeout, errTimedOut)
		defer cancel()
		return l.run(ctx, ctx, call, func(cmd *exec.Cmd) (ExecResult, error) {
			if further != nil {
				call.output = layered{call.output, further}
			}
			started()
			return r.capture(ctx, call, cmd)
		})
	}
}

func quote(stream, masked string) string {
	if masked == "" {
		return ""
	}
	text := newEnds(quotedOutput)
	_, _ = io.WriteString(text, masked) // it never fails
	return fmt.Sprintf("\n%s:\n%s", stream, text)
}

// capture runs cmd. Its output is masked first and cut after.
func (r *Runner) capture(ctx context.Context, call *Call, cmd *exec.Cmd) (ExecResult, error) {
	progress := &lineCounter{report: call.caller.Progress}
	stdout, stderr := newEnds(r.limits.MaxOutput), newEnds(r.limits.MaxOutput)
	maskedOut := call.output.Writer(stdout, mask.Options{})
	maskedErr := call.output.Writer(stderr, mask.Options{})
	cmd.Stdout, cmd.Stderr = io.MultiWriter(maskedOut, progress), io.MultiWriter(maskedErr, progress)

	code, err := proc.Run(ctx, cmd)
	timedOut := errors.Is(err, errTimedOut)
	if timedOut {
		code, err = -1, nil
		call.Note(errTimedOut.Error())
	}
	err = errors.Join(err, maskedOut.Close(), maskedErr.Close())
	call.Hid(maskedOut.Hidden())
	call.Hid(maskedErr.Hidden())
	if err != nil {
		return ExecResult{}, err
	}
	call.noteStatus("exit", code)
	return ExecResult{
		ExitCode: code, Stdout: stdout.String(), Stderr: stderr.String(),
		Truncated: stdout.isCut() || stderr.isCut(), TimedOut: timedOut,
	}, nil
}

// A lineCounter reports progress without showing output, which is masked only
// once what follows it is known.
type lineCounter struct {
	mu     sync.Mutex
	lines  int
	report func(message string)
}

func (c *lineCounter) Write(p []byte) (int, error) {
	if c.report != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.lines += bytes.Count(p, []byte("\n"))
		c.report(fmt.Sprint("lines printed: ", c.lines))
	}
	return len(p), nil
}
