package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/tongs/tongs/internal/twopass"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mask/detect"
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
		return refuse("%d commands are running already; wait for one to end, or stop one in the background", running-1)
	}
	return nil
}

// captured returns the Run of an agent's command or script.
func (r *Runner) captured(l *launch, timeout time.Duration, hide func(context.Context) (mask.Sanitizer, error), started func()) func(context.Context, *Call) (ExecResult, error) {
	return r.running(l, timeout, hide, func(ctx context.Context, call *Call, cmd *exec.Cmd) (ExecResult, error) {
		started()
		return r.capture(ctx, call, cmd)
	})
}

// running returns a Run that has execute start and await a command, within the limits. A time-out of zero is none.
func (r *Runner) running(l *launch, timeout time.Duration, hide func(context.Context) (mask.Sanitizer, error), execute func(context.Context, *Call, *exec.Cmd) (ExecResult, error)) func(context.Context, *Call) (ExecResult, error) {
	return func(ctx context.Context, call *Call) (ExecResult, error) {
		defer r.count.Add(-1)
		if err := r.checkRoom(r.count.Add(1)); err != nil {
			return ExecResult{}, err
		}
		var further mask.Sanitizer
		if hide != nil {
			var err error
			if further, err = hide(ctx); err != nil {
				return ExecResult{}, err
			}
		}
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		if timeout > 0 {
			call.clock = startClock(timeout, func() { cancel(errTimedOut) })
			defer call.clock.stop()
		}
		return l.run(ctx, ctx, call, func(cmd *exec.Cmd) (ExecResult, error) {
			if further != nil {
				call.output = layered{call.output, further}
			}
			return execute(ctx, call, cmd)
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
	// More is kept than is shown, so that no cut parts a secret from its name.
	kept := min(r.limits.MaxOutput, math.MaxInt/4) + 2*detect.MaxMatch
	stdout, stderr := newEnds(kept), newEnds(kept)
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
	conceal := func(text string) string {
		if own := call.found.Sanitizer(); own != nil { // it may have learned from the command's own replies
			text, _ = mask.String(own, text, mask.Options{KnownOnly: true})
		}
		return call.Conceal(ctx, "", "", text)
	}
	stdout, stderr = stdout.narrow(r.limits.MaxOutput, conceal), stderr.narrow(r.limits.MaxOutput, conceal)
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

// An ends keeps the head and the tail of what is written to it, in bounded memory.
type ends struct {
	limit      int
	head, tail []byte
	total      int64
}

func newEnds(limit int) *ends { return &ends{limit: limit} }

func (e *ends) Write(p []byte) (int, error) {
	e.total += int64(len(p))
	n := min(len(p), e.limit/2-len(e.head))
	e.head = append(e.head, p[:n]...)
	rest := p[max(n, len(p)-e.limit):]
	if len(e.tail)+len(rest)-e.limit > e.limit {
		e.tail = e.tail[:copy(e.tail, e.tail[len(e.tail)-e.limit:])]
	}
	e.tail = append(e.tail, rest...)
	return len(p), nil
}

// narrow returns e under a lower limit, once change has been applied to what it has kept.
func (e *ends) narrow(limit int, change func(string) string) *ends {
	narrowed := newEnds(limit)
	if !e.isCut() {
		_, _ = io.WriteString(narrowed, change(string(e.head)+string(e.tail))) // it never fails
		return narrowed
	}
	head, tail := change(string(e.head)), change(string(e.tail[len(e.tail)-(e.limit-len(e.head)):]))
	narrowed.head, narrowed.tail, narrowed.total = []byte(head[:min(len(head), limit/2)]), []byte(tail), e.total
	return narrowed
}

func (e *ends) isCut() bool { return e.total > int64(e.limit) }

// String returns valid UTF-8 that, with the note about a cut, fits the limit.
func (e *ends) String() string {
	if !e.isCut() {
		return strings.ToValidUTF8(string(e.head)+string(e.tail), "?")
	}
	const note = "\n[… %d bytes left out …]\n"
	room := min(max(0, e.limit-len(e.head)-len(fmt.Sprintf(note, e.total))), len(e.tail))
	tail := e.tail[len(e.tail)-room:]
	text := string(e.head) + fmt.Sprintf(note, e.total-int64(len(e.head)+len(tail))) + string(tail)
	return strings.ToValidUTF8(text, "?")
}

var errFull = errors.New("the limit is reached")

// A head keeps the start of what is written to it, and then stops its writer.
type head struct {
	limit int
	text  strings.Builder
}

func (h *head) Write(p []byte) (int, error) {
	n := min(len(p), h.limit-h.text.Len())
	h.text.Grow(n) // which doubles, where Write would grow by a quarter
	h.text.Write(p[:n])
	if n < len(p) {
		return n, errFull
	}
	return n, nil
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// copyPooled is io.Copy without its allocation, which dwarfs a small response.
func copyPooled(dst io.Writer, src io.Reader) (int64, error) {
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	return io.CopyBuffer(dst, src, buffer[:])
}

// A layered sanitizer learns values for one call only. They come from a file that
// the agent may have written, so they must not hide text from the audit log.
type layered struct {
	shared, own mask.Sanitizer
}

func (l layered) Learn(label, value string) error { return l.own.Learn(label, value) }

func (l layered) Writer(w io.Writer, opts mask.Options) mask.Stream {
	return twopass.Stream(w, l.shared, opts, l.own)
}
