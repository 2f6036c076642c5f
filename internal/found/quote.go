package found

import (
	"bytes"
	"io"
	"strings"

	"github.com/tongs/tongs/internal/jsonmap"
)

// maxWord bounds what a [Quoter] holds back. No number is longer.
const maxWord = 1 << 10

// A Quoter passes on masked JSON, and makes a string of each marker that has taken the place of
// a number, a part of one, or an object. The JSON may stand within other text, as in an event
// stream, where a marker stays as it is. Each marker must come within one write.
type Quoter struct {
	To io.Writer
	// Events tells that an empty line ends an event, and any bracket that its text has left open.
	Events bool

	depth                      int
	inString, escaped, midLine bool
	word, out                  []byte
}

func (q *Quoter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := 1
		switch c := rest[0]; {
		case q.inString:
			n = q.passString(rest)
		case c == '[' && bytes.HasPrefix(rest, []byte(markerStart)):
			n = max(bytes.IndexByte(rest, ']')+1, 1)
			fallthrough
		case isWordByte(c) && len(q.word) < maxWord:
			q.word = append(q.word, rest[:n]...)
		default:
			q.endWord()
			if c == '\n' && q.Events && !q.midLine {
				q.depth = 0
			}
			q.out, q.inString = append(q.out, c), c == '"'
			q.midLine = c != '\n' && (q.midLine || c > ' ')
			switch c {
			case '{', '[':
				q.depth++
			case '}', ']':
				q.depth = max(q.depth-1, 0)
			}
		}
		rest = rest[n:]
	}
	return len(p), q.send()
}

// passString copies the start of p, which is within a string, and returns its length. A line's end ends any.
func (q *Quoter) passString(p []byte) (n int) {
	for ; n < len(p) && q.inString; n++ {
		c := p[n]
		q.inString, q.escaped = c != '\n' && (c != '"' || q.escaped), c == '\\' && !q.escaped
		q.midLine = c != '\n'
	}
	q.out = append(q.out, p[:n]...)
	return n
}

func (q *Quoter) endWord() {
	word := q.word
	if len(word) > len(markerStart) && (q.depth > 0 || !q.midLine) && bytes.Contains(word, []byte(markerStart)) {
		word = jsonmap.Quote(string(word))
	}
	q.out, q.word, q.midLine = append(q.out, word...), q.word[:0], q.midLine || len(word) > 0
}

func (q *Quoter) send() (err error) {
	if len(q.out) > 0 {
		_, err = q.To.Write(q.out)
	}
	q.out = q.out[:0]
	return err
}

// Close writes a number that ends the text.
func (q *Quoter) Close() error {
	q.endWord()
	return q.send()
}

// KeepJSON returns masked as a [Quoter] writes it, if it was JSON before.
func KeepJSON(masked, before string) string {
	if masked == before || !isJSON(before) || !hasBareMarker(masked) {
		return masked
	}
	var out strings.Builder
	q := Quoter{To: &out}
	_, _ = io.WriteString(&q, masked) // a Builder cannot fail
	_ = q.Close()
	return out.String()
}

// hasBareMarker reports whether a marker stands outside the strings of its line.
func hasBareMarker(text string) bool {
	for line := range strings.Lines(text) {
		quoted := false
		for before, rest, more := strings.Cut(line, markerStart); more; before, rest, more = strings.Cut(rest, markerStart) {
			if quoted = quoted != togglesQuote(before); !quoted {
				return true
			}
		}
	}
	return false
}
