package found

import (
	"strings"

	"github.com/tongs/tongs/internal/jsonmap"
)

// maxToken bounds what is kept of one string of a document that streams by.
const maxToken = 1 << 20

// A Walker reads JSON as it is written, in bounded memory. It needs no valid JSON, as [ReplaceFields] needs none.
type Walker struct {
	// Visit is given each key, string and number, and the keys that lead to it. Its error ends the walk.
	Visit func(path []string, isKey bool, text string) error
	// OneObject ends the walk with the first object, or at a list that stands before it.
	OneObject bool

	ended bool
	path  []string
	depth int
	// token waits for what follows it, which tells whether it is a key.
	token                     []byte
	inString, inWord, escaped bool
}

func (w *Walker) Write(p []byte) (int, error) {
	for i, c := range p {
		switch {
		case w.ended:
			return len(p), nil
		case w.inString:
			w.inString, w.escaped = c != '"' || w.escaped, c == '\\' && !w.escaped
		case w.inWord && isWordByte(c):
		case c <= ' ':
			w.inWord = false
			continue
		default:
			if err := w.endToken(c); err != nil {
				return i, err
			}
			if w.inString, w.inWord = c == '"', isWordByte(c); !w.inString && !w.inWord {
				continue
			}
		}
		if len(w.token) < maxToken {
			w.token = append(w.token, c)
		}
	}
	return len(p), nil
}

// Close visits a value that is cut off.
func (w *Walker) Close() error { return w.endToken(0) }

func (w *Walker) endToken(next byte) (err error) {
	if len(w.token) > 0 && (w.token[0] == '"' || '0' <= w.token[0] && w.token[0] <= '9') {
		raw := string(w.token)
		text, ok := jsonmap.Unquote(raw)
		if !ok {
			text = strings.Trim(raw, `"`)
		}
		isKey := next == ':' && raw[0] == '"' && w.depth > 0
		if isKey && w.depth <= maxPath {
			w.path[w.depth-1] = shortened(text)
		}
		err = w.Visit(w.path, isKey, text)
	}
	switch w.token = w.token[:0]; {
	case next == '{':
		if w.depth++; w.depth <= maxPath {
			w.path = append(w.path, "")
		}
	case next == '}' && w.depth > 0:
		w.depth--
		w.path, w.ended = w.path[:min(w.depth, maxPath)], w.OneObject && w.depth == 0
	case next == '[':
		w.ended = w.OneObject && w.depth == 0
	}
	return err
}
