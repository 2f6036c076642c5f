package proc

import (
	"context"
	"io"
	"io/fs"
	"os"
	"os/exec"

	"golang.org/x/term"
)

// ByGroup is a variable which says that a command is a wrapper that ignores
// signals. [Foreground] sends them to its whole group, where the real command hears them.
const ByGroup = "PROC_SIGNAL_GROUP=1"

// Streams are a person's standard streams.
type Streams struct {
	// In, Out and Err are the real ones. The command is never given Out or Err.
	In, Out, Err *os.File
	// MaskedOut and MaskedErr take what the command prints, and write on to Out
	// and Err. The caller flushes them afterwards.
	MaskedOut, MaskedErr io.Writer
	// Confined tells that the command is in a sandbox. A file or a folder as In is
	// then copied through a pipe, as its descriptor would let the command open it anew.
	Confined bool
}

// Foreground runs a person's own command on t, in place of cmd's streams, and
// returns its exit code, or 128+N if signal N ended it. On Unix the command gets
// a pseudo-terminal if t.Out is a terminal. What it leaves in the background is
// neither ended nor waited for. If ctx ends first, so does the command, and the
// error is the context's cause.
//
// Foreground is for a program's main job: it takes over the process's signals to
// pass them on, so ctx should not end on one of them, and afterwards SIGTSTP and
// SIGTTOU may no longer stop the process.
func Foreground(ctx context.Context, cmd *exec.Cmd, t Streams) (code int, err error) {
	if ctx.Err() != nil {
		return noCode, context.Cause(ctx)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = nil, t.MaskedOut, t.MaskedErr
	if t.In != nil {
		cmd.Stdin = t.In
		if t.Confined && !isStream(t.In) {
			cmd.Stdin = struct{ io.Reader }{t.In}
		}
	}
	return runForeground(ctx, cmd, t)
}

// isStream reports whether f is a terminal, a pipe or a socket.
func isStream(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && (info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0 || IsTerminal(f))
}

// IsTerminal asks only a device, as asking makes a pipe block.
func IsTerminal(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode()&fs.ModeCharDevice != 0 && term.IsTerminal(int(f.Fd()))
}
