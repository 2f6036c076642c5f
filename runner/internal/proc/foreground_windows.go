package proc

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/windows"
)

func runForeground(ctx context.Context, cmd *exec.Cmd, _ Streams) (code int, err error) {
	if err := checkBatch(cmd.Path, cmd.Args); err != nil {
		return noCode, err
	}
	// The console tells the command of Ctrl-C itself. We only have to outlive it.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)

	var pipes pipeSet
	defer func() {
		failed := pipes.finish()
		if err == nil && !errors.Is(failed, windows.ERROR_BROKEN_PIPE) && !errors.Is(failed, windows.ERROR_NO_DATA) {
			err = failed
		}
	}()
	if err := pipes.connect(cmd); err != nil {
		return noCode, err
	}
	if err := cmd.Start(); err != nil {
		return noCode, err
	}
	pipes.started()
	spare := context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() }) // it may have ended
	failed := cmd.Wait()
	if !spare() {
		err = context.Cause(ctx)
	}
	if cmd.ProcessState == nil {
		return noCode, errors.Join(err, failed)
	}
	return exitCode(cmd.ProcessState), err
}
