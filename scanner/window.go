package scanner

import (
	"bufio"
	"bytes"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/tongs/tongs/internal/textfile"
)

const (
	// coreSize is the least text that a window answers for.
	coreSize = 1 << 20
	// margin is the context on each side of the core. It is well over the length
	// of the longest match.
	margin = 64 << 10
	// headSize is how much of a file tells whether it is text, as in git.
	headSize = 8000
)

// A window slides over a text. A match counts in the window in whose core,
// text[from:to], it starts.
type window struct {
	text     []byte
	from, to int
	head     []byte // the text's start, once the window has left it

	source io.Reader
	raw    *bufio.Reader
	ended  bool
	err    error
}

var windows = sync.Pool{New: func() any {
	return &window{text: make([]byte, 0, coreSize+2*margin), raw: bufio.NewReaderSize(nil, 16<<10)}
}}

// openWindow reads the head of r.
func openWindow(r io.Reader) *window {
	w := windows.Get().(*window)
	w.raw.Reset(r)
	*w = window{text: w.text[:0], raw: w.raw, source: w.raw}
	first, err := w.raw.Peek(1)
	// No byte order mark starts lower, and the decoder costs two more copies.
	if w.note(err); err == nil && first[0] >= 0xEF {
		w.source = textfile.NewReader(w.raw)
	}
	w.fill(headSize)
	return w
}

func (w *window) close() {
	w.raw.Reset(nil)
	w.source = nil
	windows.Put(w)
}

func (w *window) note(err error) {
	if w.ended = err != nil; err != io.EOF { //nolint:errorlint // a reader returns EOF itself
		w.err = err
	}
}

func (w *window) fill(size int) {
	for len(w.text) < size && !w.ended {
		n, err := w.source.Read(w.text[len(w.text):size])
		w.text = w.text[:len(w.text)+n]
		w.note(err)
	}
}

// load fills the window and sets the end of its core.
func (w *window) load() {
	w.fill(cap(w.text))
	w.mendLineEnds()
	if w.to = len(w.text); w.ended {
		return
	}
	w.to -= margin
	for back := range utf8.UTFMax { // or a character would count as several columns
		if utf8.RuneStart(w.text[w.to-back]) {
			w.to -= back
			break
		}
	}
}

// mendLineEnds turns each lone CR into LF, so that LF alone ends a line.
func (w *window) mendLineEnds() {
	for rest := w.text; ; {
		i := bytes.IndexByte(rest, '\r')
		if i < 0 || i+1 == len(rest) { // the next window decides on a final CR
			return
		}
		if rest[i+1] != '\n' {
			rest[i] = '\n'
		}
		rest = rest[i+1:]
	}
}

// slide drops the text that the next core does not need, and returns its length.
func (w *window) slide() int {
	if w.head == nil {
		w.head = bytes.Clone(w.text[:headSize])
	}
	drop := w.to - margin
	// The detector reads best from the start of a line.
	earlier := w.text[drop-margin : drop]
	if i := bytes.LastIndexByte(earlier, '\n'); i >= 0 {
		drop -= len(earlier) - i - 1
	}
	w.text, w.from = w.text[:copy(w.text, w.text[drop:])], w.to-drop
	return drop
}

// looksLikeUTF16 reports whether head is mostly Latin text in two-byte units.
func looksLikeUTF16(head []byte) bool {
	var latin [2]int // by the place of the NUL
	for i := 0; i+1 < len(head); i += 2 {
		switch c := head[i] | head[i+1]; {
		case head[i] != 0 && head[i+1] != 0:
		case c == 0:
			return false
		case c < ' ' && c != '\t' && c != '\n' && c != '\r':
		case head[i] == 0:
			latin[0]++
		default:
			latin[1]++
		}
	}
	return max(latin[0], latin[1]) > len(head)/4
}

// A cursor knows the line and column of an offset.
type cursor struct{ offset, line, column int }

// advance moves forward to an offset.
func (c *cursor) advance(text []byte, to int) {
	passed := text[c.offset:to]
	if lines := bytes.Count(passed, []byte{'\n'}); lines > 0 {
		c.line, c.column = c.line+lines, 1
		passed = passed[bytes.LastIndexByte(passed, '\n')+1:]
	}
	// Each byte of Latin-1 counts as one character, too.
	c.offset, c.column = to, c.column+utf8.RuneCount(passed)
}

// lineAround returns the bounds of the lines that text[start:end] lies on.
func lineAround(text []byte, start, end int) (from, to int) {
	from, to = bytes.LastIndexByte(text[:start], '\n')+1, len(text)
	if i := bytes.IndexByte(text[end:], '\n'); i >= 0 {
		to = end + i
	}
	return from, to
}
