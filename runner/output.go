package runner

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tongs/tongs/internal/screen"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/runner/internal/proc"
)

// A jobOutput masks a job's two streams as their readers need.
//
// A terminal or a log is read by people, and has patterns hidden too. Any other standard
// output is data, in which a pattern's match is just a row. Known values are hidden there
// as well, but never in silence.
type jobOutput struct {
	call *Call
	job  Job
	// These are one writer if the streams are joined, which keeps their order.
	stdout, stderr io.Writer
	// Either is nil if it has nothing of its own to mask.
	maskedOut, maskedErr mask.Stream
	// data watches standard output if that is data.
	data *textCheck
}

func newJobOutput(call *Call, job Job) *jobOutput {
	o := &jobOutput{call: call, job: job}
	isTerminal, joined := proc.IsTerminal(job.Stdout), areJoined(job.Stdout, job.Stderr)
	switch {
	case job.Raw && !isTerminal:
		call.Note("raw output")
	case isTerminal || joined || isNull(job.Stdout):
		o.maskedOut = screen.Masked(call.output, job.Stdout, mask.Options{})
	default:
		o.data = &textCheck{to: job.Stdout}
		o.maskedOut = mask.Live(call.output.Writer(o.data, mask.Options{KnownOnly: true}))
	}
	if o.stdout = o.maskedOut; o.maskedOut == nil {
		o.stdout = job.Stdout
	}
	if o.stderr = o.stdout; !joined {
		o.maskedErr = screen.Masked(call.output, job.Stderr, mask.Options{})
		o.stderr = o.maskedErr
	}
	return o
}

func areJoined(a, b *os.File) bool {
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	// To Windows, all pipes are one file.
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB) && (runtime.GOOS != "windows" || infoA.Mode().IsRegular())
}

func isNull(f *os.File) bool {
	info, err := f.Stat()
	null, nullErr := os.Stat(os.DevNull)
	return err == nil && nullErr == nil && info.Mode()&fs.ModeCharDevice != 0 && os.SameFile(info, null)
}

func isRegular(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode().IsRegular()
}

// close writes what is held back, and reports data that was changed.
func (o *jobOutput) close() error {
	if err := cmp.Or(o.closeStream(o.maskedOut, o.job.Stdout), o.closeStream(o.maskedErr, o.job.Stderr)); err != nil || o.data == nil {
		return err
	}
	labels := slices.Sorted(maps.Keys(o.maskedOut.Hidden()))
	if len(labels) == 0 {
		return nil
	}
	const named = 5
	changed := "standard output is not what the command wrote, as it held " + strings.Join(labels[:min(len(labels), named)], ", ")
	if len(labels) > named {
		changed += " and more"
	}
	if changed += ", now hidden; --raw gives the exact bytes"; o.data.isBinary || isRegular(o.job.Stdout) {
		return errors.New(changed)
	}
	o.call.warn(changed)
	return nil
}

// closeStream lets a reader leave early, as after | head, but a file that lacks its end is a failure.
func (o *jobOutput) closeStream(s mask.Stream, to *os.File) error {
	if s == nil {
		return nil
	}
	err := s.Close()
	o.call.Hid(s.Hidden())
	if err != nil && isRegular(to) {
		return fmt.Errorf("pass on the command's output: %w", err)
	}
	return nil
}

// A textCheck notes whether what passes is other than UTF-8 text.
type textCheck struct {
	to       io.Writer
	isBinary bool
	// partial is the start of a character that the last write has cut.
	partial []byte
}

func (c *textCheck) Write(p []byte) (int, error) {
	if !c.isBinary {
		c.partial = append(c.partial, p...)
		text := c.partial
		whole := len(text)
		for i := max(whole-utf8.UTFMax+1, 0); i < len(text); i++ {
			if utf8.RuneStart(text[i]) && !utf8.FullRune(text[i:]) {
				whole = i
				break
			}
		}
		c.isBinary = bytes.IndexByte(text, 0) >= 0 || !utf8.Valid(text[:whole])
		c.partial = slices.Delete(text, 0, whole)
	}
	return c.to.Write(p)
}
