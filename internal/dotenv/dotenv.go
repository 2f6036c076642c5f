// Package dotenv reads .env files as the loaders in common use do, and edits them.
//
// There is no one format. Loaders differ over comments, quotes, escapes, $ and the order
// of files, so the same line can give two programs two passwords. A [Dialect] is one way
// to read, in three steps: its syntax cuts a [File] into entries, it decodes each entry's
// escapes, and it expands variables across the files. A [Loader] names the dialects of a
// library's versions. Tests hold each against the real library.
package dotenv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tongs/tongs/internal/textfile"
)

const maxSize = 4 << 20

// A File is a file's text, with all that it takes to write it again as it was saved.
// It is not safe for concurrent use.
type File struct {
	// Text is UTF-8, with the line endings as saved.
	Text string

	raw     []byte
	scanned map[*syntax]scanned
}

// Read decodes a file. No error of this package quotes one: in a broken file, any word
// may be a secret.
func Read(r io.Reader) (*File, error) {
	raw, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxSize {
		return nil, fmt.Errorf("the file is larger than %d MiB", maxSize>>20)
	}
	decoded, err := io.ReadAll(textfile.NewReader(bytes.NewReader(raw)))
	if err != nil {
		return nil, err
	}
	f := &File{Text: string(decoded), raw: raw}
	if before, _, found := strings.Cut(f.Text, "\x00"); found {
		return nil, fmt.Errorf("line %d: a NUL byte, so the file is binary or UTF-16 without a byte order mark: save it as UTF-8", 1+Breaks(before))
	}
	return f, nil
}

// Bytes returns the file as it is saved.
func (f *File) Bytes() []byte { return f.raw }

// An Edit replaces Text[Start:End] of a file.
type Edit struct {
	Start, End int
	Text       string
}

// With returns the file after edits, which are in order. Every other byte stays.
func (f *File) With(edits []Edit) (*File, error) {
	if same, err := textfile.EncodeLike(f.raw, []byte(f.Text)); err != nil || !bytes.Equal(same, f.raw) {
		return nil, errors.New("its UTF-16 is damaged: save the file again")
	}
	var text strings.Builder
	at := 0
	for _, e := range edits {
		text.WriteString(f.Text[at:e.Start] + e.Text)
		at = e.End
	}
	raw, err := textfile.EncodeLike(f.raw, []byte(text.String()+f.Text[at:]))
	if err != nil {
		return nil, err
	}
	return Read(bytes.NewReader(raw))
}

// Breaks counts the line breaks in text, of whatever kind.
func Breaks(text string) int {
	return strings.Count(text, "\n") + strings.Count(text, "\r") - strings.Count(text, "\r\n")
}

var toLF = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace

// cutLine returns the first line without its break, and where the next one starts.
func cutLine(text string) (line string, next int) {
	end := strings.IndexAny(text, "\r\n")
	switch {
	case end < 0:
		return text, len(text)
	case strings.HasPrefix(text[end:], "\r\n"):
		return text[:end], end + 2
	}
	return text[:end], end + 1
}
