// Package screen writes for a person: masked, and with no control character that
// a terminal would obey.
package screen

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"

	"github.com/tongs/tongs/mask"
)

// Masked returns a stream to f that flushes as readily as f's reader needs.
func Masked(s mask.Sanitizer, f *os.File, opts mask.Options) mask.Stream {
	if info, err := f.Stat(); err == nil && info.Mode()&fs.ModeCharDevice != 0 {
		return mask.Interactive(s.Writer(f, opts))
	}
	return mask.Live(s.Writer(f, opts))
}

// Line returns text as one line, with whatever is not printable escaped.
func Line(text string) string {
	var out strings.Builder
	for _, c := range text {
		if unicode.IsPrint(c) {
			out.WriteRune(c)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(c), "'"))
		}
	}
	return out.String()
}

// JSON escapes what an encoder leaves in strings and a terminal would obey. The
// result means the same.
func JSON(text string) string {
	var out strings.Builder
	for _, c := range text {
		if c < 0x7f || unicode.IsPrint(c) {
			out.WriteRune(c)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// An Output remembers its first failed write, so that a program need check only once,
// at its end, that nothing was lost, as to a full disk.
type Output struct {
	To    io.Writer
	first atomic.Pointer[error]
}

func (o *Output) Write(p []byte) (int, error) {
	n, err := o.To.Write(p)
	if err != nil {
		o.first.CompareAndSwap(nil, &err)
	}
	return n, err
}

// Err returns the error of that write, if there was one.
func (o *Output) Err() error {
	if err := o.first.Load(); err != nil {
		return *err
	}
	return nil
}

// ShellWord writes a name so that a command with it can be pasted into a shell.
func ShellWord(name string) string {
	special := func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsNumber(c) && !strings.ContainsRune("_./:@+-", c)
	}
	if name != "" && !strings.ContainsFunc(name, special) {
		return name
	}
	return "'" + strings.ReplaceAll(Line(name), "'", `'\''`) + "'"
}

// A Table prints aligned columns, in which text stays text.
type Table struct{ *tabwriter.Writer }

// NewTable starts a table with its headings. Nothing is written until it is flushed.
func NewTable(out io.Writer, headings ...string) Table {
	t := Table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	t.Row(headings...)
	return t
}

// Row adds a row, with a dash for each empty cell.
func (t Table) Row(cells ...string) {
	for i, cell := range cells {
		cells[i] = cmp.Or(Line(cell), "-")
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}
