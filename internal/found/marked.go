package found

import (
	"bufio"
	"bytes"
	"io"
	"strings"
)

// A Marks reports whether a value is marked by the keys that lead to it or, with isKey, the last of them.
type Marks func(path []string, isKey bool) bool

// ReplaceMarked returns a document in JSON or XML with what hide makes of each marked value.
func ReplaceMarked(document string, marks Marks, hide func(name, value string) string) string {
	if !strings.HasPrefix(strings.TrimLeft(document, space), "<") {
		return ReplaceFields(document, marks, hide)
	}
	var out strings.Builder
	(&xmlRewriter{marks: marks, hide: hide}).copy(&out, strings.NewReader(document))
	// JSON may follow markup, as it does a warning of PHP's.
	return ReplaceFields(out.String(), func(path []string, isKey bool) bool { return len(path) > 0 && marks(path, isKey) }, hide)
}

// WatchMarked reads a document as it arrives, and calls note for each marked value before it
// reads on. It stops at an error, and does not read binary data.
func WatchMarked(document io.Reader, marks Marks, note func(name, value string) string) {
	r := bufio.NewReaderSize(document, 32<<10)
	start := skipSpace(r)
	if bytes.IndexByte(start, 0) >= 0 {
		return
	}
	isMarkup := bytes.HasPrefix(start, []byte("<"))
	w := Walker{Visit: func(path []string, isKey bool, text string) error {
		if (!isMarkup || len(path) > 0) && marks(path, isKey) && hasContent(text) {
			note(nameAt(path, isKey), text)
		}
		return nil
	}}
	if isMarkup {
		(&xmlRewriter{marks: marks, hide: note}).copy(io.Discard, io.TeeReader(r, &w))
	} else {
		_, _ = r.WriteTo(&w) // its reader is told by other means
	}
	_ = w.Close()
}

// skipSpace also skips a byte order mark, and returns what has arrived of the rest.
func skipSpace(r *bufio.Reader) []byte {
	for {
		c, _, err := r.ReadRune()
		if err != nil || !strings.ContainsRune(space, c) {
			_ = r.UnreadRune() // there is none after an error
			start, _ := r.Peek(r.Buffered())
			return start
		}
	}
}

const space = BOM + " \t\r\n"

func hasContent(value string) bool {
	return strings.Trim(value, "*•") != "" && marker().FindString(value) != value
}

// nameAt names a value by its key, and a key by the one above it.
func nameAt(path []string, isKey bool) string {
	if isKey {
		path = path[:len(path)-1]
	}
	if len(path) == 0 {
		return ""
	}
	return path[len(path)-1]
}
