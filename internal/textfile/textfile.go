// Package textfile reads text as people's editors save it and their shells pipe it. It is
// not for what Tongs itself wrote, nor for what comes over the network.
package textfile

import (
	"bytes"
	"errors"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader drops a byte order mark, and turns UTF-16 that has one into UTF-8.
// Anything else passes unchanged.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadSmall reads a regular file of at most 1 MiB. Its error leaves out the name, which may
// be a secret in the wrong place.
func ReadSmall(name string) ([]byte, error) {
	if info, err := os.Stat(name); err == nil && (!info.Mode().IsRegular() || info.Size() > 1<<20) { // opening a pipe could wait for ever
		return nil, errors.New("not a regular file of at most 1 MiB")
	}
	saved, err := os.ReadFile(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	return io.ReadAll(NewReader(bytes.NewReader(saved)))
}

// EncodeLike is the reverse of [NewReader]: it gives text the byte order mark and the
// encoding of the file that starts with head.
func EncodeLike(head, text []byte) ([]byte, error) {
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().Bytes(withBOM(text))
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().Bytes(withBOM(text))
	case bytes.HasPrefix(head, withBOM(nil)):
		return withBOM(text), nil
	}
	return text, nil
}

func withBOM(text []byte) []byte { return append([]byte("\uFEFF"), text...) }
