package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"

	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/runner/internal/proc"
)

// quotedOutput bounds each stream in an error, which clients keep short.
const quotedOutput = 2 << 10

// captureAndLeave fails if leave does. The command has had its effect by then, so the
// error tells how it ended: an agent must not repeat a push that has succeeded.
func (r *Runner) captureAndLeave(ctx context.Context, u *use, cmd *exec.Cmd, progress func(int), leave func() error) (ExecResult, error) {
	result, err := r.capture(ctx, u, cmd, &lineCounter{report: progress})
	left := leave()
	if err == nil && hasRun(left) {
		left = ranBut(result, left)
		u.Postscript(quote("stdout", result.Stdout) + quote("stderr", result.Stderr))
	}
	if err := errors.Join(err, left); err != nil {
		return ExecResult{}, err
	}
	return result, nil
}

// hasRun reports whether leaving has failed after the command was started.
func hasRun(left error) bool { return left != nil && !errors.Is(left, ErrNotStarted) }

func ranBut(result ExecResult, left error) error {
	if result.TimedOut {
		return fmt.Errorf("the command ran until its time-out, but %w", left)
	}
	return fmt.Errorf("the command ran and exited with code %d, but %w", result.ExitCode, left)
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
func (r *Runner) capture(ctx context.Context, u *use, cmd *exec.Cmd, progress *lineCounter) (ExecResult, error) {
	stdout, stderr := newEnds(r.limits.MaxOutput), newEnds(r.limits.MaxOutput)
	maskedOut := u.output.Writer(stdout, mask.Options{})
	maskedErr := u.output.Writer(stderr, mask.Options{})
	cmd.Stdout, cmd.Stderr = io.MultiWriter(maskedOut, progress), io.MultiWriter(maskedErr, progress)

	code, err := proc.Run(ctx, cmd)
	timedOut := errors.Is(err, errTimedOut)
	if timedOut {
		code, err = -1, nil
		u.Note(errTimedOut.Error())
	}
	err = errors.Join(err, maskedOut.Close(), maskedErr.Close())
	u.Hid(maskedOut.Hidden())
	u.Hid(maskedErr.Hidden())
	if err != nil {
		return ExecResult{}, err
	}
	u.Note(fmt.Sprint("exit ", code))
	return ExecResult{
		ExitCode: code, Stdout: stdout.String(), Stderr: stderr.String(),
		Truncated: stdout.isCut() || stderr.isCut(), TimedOut: timedOut, Warnings: u.warnings,
	}, nil
}
