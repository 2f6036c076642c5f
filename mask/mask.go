// Package mask hides secrets in a stream of output.
//
// A [Sanitizer] learns values under labels, and wraps an [io.Writer] so that each
// of them comes out as [hidden:label]. [New] returns the default one.
package mask

import (
	"errors"
	"io"
	"strings"

	"github.com/tongs/tongs/internal/jsonmap"
)

// ErrTooShort means that hiding a value, such as true, 5432 or postgres, would
// spoil ordinary text and give the value away by where it is missing.
var ErrTooShort = errors.New("too short to mask")

// A Sanitizer hides what it has learned. It must be safe for concurrent use.
type Sanitizer interface {
	// Learn hides value from now on, also in streams that are already open. It
	// is called on every use of a secret, so repeating it must be cheap. After
	// any error but [ErrTooShort], the value must not be used.
	Learn(label, value string) error
	// Writer returns a stream that writes to w what it is given, less secrets.
	Writer(w io.Writer, opts Options) Stream
}

// Options vary one stream. The zero value suits text for a model.
type Options struct {
	// KnownOnly hides learned values but no patterns, for output that a program
	// will read.
	KnownOnly bool
	// KeepLines writes the line breaks of what was hidden after its marker, so
	// that the lines that follow keep their numbers.
	KeepLines bool
	// Given, if set, reports whether the output is that of a call which was given a learned
	// value. Otherwise a value that is one ordinary word is hidden only in a password's place:
	// anywhere else, hiding it would garble the text and give the word away.
	Given func(value string) bool
	// Spare, if set, reports whether to leave a learned value, as the reader holds it already.
	Spare func(value string) bool
	// Rename, if set, gives the label to show for a learned one, to a reader who
	// may not know which secrets there are.
	Rename func(label string) string
}

// A Stream holds back the end of its input until it knows that no secret starts
// there. How writes are split does not change the output. A Stream is not safe
// for concurrent use.
type Stream interface {
	io.Writer
	// Flush writes out what is held back. The start of a secret may be in it.
	Flush() error
	// Close flushes and ends the stream. It leaves the underlying writer open.
	Close() error
	// Hidden tells what has been hidden so far.
	Hidden() Report
}

// A Report counts the markers written, by label.
type Report map[string]int

// String masks a whole text.
func String(s Sanitizer, text string, opts Options) (string, Report) {
	var out strings.Builder
	out.Grow(len(text))
	stream := s.Writer(&out, opts)
	_, err := io.WriteString(stream, text)
	if errors.Join(err, stream.Close()) != nil {
		// A Builder cannot fail, so the sanitizer did. Show nothing.
		return markerStart + failedLabel + "]", Report{failedLabel: 1}
	}
	return out.String(), stream.Hidden()
}

// Field masks a value of structured data, whose name is the last in path. Some
// credentials are known only by the name that they stand under.
func Field(s Sanitizer, path []string, value string, opts Options) (string, Report) {
	masked, hidden := String(s, value, opts)
	if len(hidden) > 0 || len(path) == 0 || opts.KnownOnly || len(value) < 8 || len(value) > 512 || strings.ContainsAny(value, " \n") {
		return masked, hidden
	}
	name := `"` + path[len(path)-1] + `": "`
	member, hidden := String(s, name+value+`"`, opts)
	if rest, ok := strings.CutPrefix(member, name); ok {
		return strings.TrimSuffix(rest, `"`), hidden
	}
	return masked, nil
}

// JSON masks each key, string and number in data by itself, so that the result is JSON
// too, and escapes hide nothing. A number that is a secret becomes a string.
func JSON(s Sanitizer, data []byte, opts Options) ([]byte, Report, error) {
	hidden := Report{}
	masked, err := jsonmap.Texts(data, func(path []string, text string) string {
		text, report := Field(s, path, text, opts)
		for label, n := range report {
			hidden[label] += n
		}
		return text
	})
	return masked, hidden, err
}

// An Excerpt is the start of a masked text.
type Excerpt struct {
	Text string
	// Omitted counts the bytes that did not fit.
	Omitted int
	Hidden  Report
}

// Head returns at most limit bytes of text. It masks first, as a cut could split a
// secret out of hiding.
func Head(s Sanitizer, text string, limit int) Excerpt {
	text, hidden := String(s, text, Options{})
	if len(text) <= limit {
		return Excerpt{text, 0, hidden}
	}
	return Excerpt{strings.ToValidUTF8(text[:limit], ""), len(text) - limit, hidden}
}

// String ends in an ellipsis if something was omitted.
func (e Excerpt) String() string {
	if e.Omitted > 0 {
		return e.Text + "…"
	}
	return e.Text
}

const (
	markerStart = "[hidden:"
	failedLabel = "unchecked"
)
