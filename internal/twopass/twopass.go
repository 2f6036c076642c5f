// Package twopass masks with two sanitizers in turn.
package twopass

import (
	"cmp"
	"io"
	"maps"

	"github.com/tongs/tongs/mask"
)

// Stream masks with first, and then hides the known values of second. Values that an agent may
// have chosen belong in second: otherwise they could test guesses against the real secrets, or
// break those up.
func Stream(w io.Writer, first mask.Sanitizer, opts mask.Options, second mask.Sanitizer) mask.Stream {
	later := second.Writer(w, mask.Options{KnownOnly: true, KeepLines: opts.KeepLines})
	return stream{first.Writer(later, opts), later}
}

type stream struct {
	mask.Stream
	later mask.Stream
}

// WriteString spares a long text a copy.
func (s stream) WriteString(text string) (int, error) { return io.WriteString(s.Stream, text) }

func (s stream) Flush() error { return cmp.Or(s.Stream.Flush(), s.later.Flush()) }
func (s stream) Close() error { return cmp.Or(s.Stream.Close(), s.later.Close()) }

func (s stream) Hidden() mask.Report {
	report := mask.Report{}
	maps.Copy(report, s.Stream.Hidden())
	for label, n := range s.later.Hidden() {
		report[label] += n
	}
	return report
}
