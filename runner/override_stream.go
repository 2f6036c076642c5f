package runner

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"strings"

	"github.com/tongs/tongs/internal/found"
	"github.com/tongs/tongs/internal/lazy"
)

// An upload that streams is searched for _method on its way, and broken off before that field.

var compresses = lazy.Regexp(`gzip|deflate|br|zstd|compress|snappy|lz4`)

// methodSearch returns what reads a body, and fails at a field that changes the method.
func (a *api) methodSearch(kind, encoding string) (func(io.Reader) error, error) {
	var inflate func(io.Writer, *bufio.Reader) error
	switch {
	case !compresses().MatchString(encoding): // some clients name a charset there
	case encoding == "gzip" || encoding == "x-gzip":
		inflate = gunzip
	case encoding == "deflate":
		inflate = unzlib
	case a.Model: // Codex sends zstd, and such an API has no _method
		return nil, nil
	default:
		return nil, refuse("a form or JSON is checked for _method, so it can be compressed only with gzip or deflate")
	}
	return func(body io.Reader) error {
		// The bytes are searched as they are too, as a server may ignore the encoding.
		raw := bufio.NewReaderSize(io.TeeReader(body, methodFinder(kind, inflate == nil)), 32<<10)
		if inflate != nil {
			if err := inflate(methodFinder(kind, true), raw); err != nil {
				return err
			}
		}
		_, err := raw.WriteTo(io.Discard)
		return err
	}, nil
}

// gunzip takes one member at a time. Else the reader would ask for more before it had given all.
func gunzip(to io.Writer, from *bufio.Reader) error {
	var member gzip.Reader
	for {
		if err := member.Reset(from); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		member.Multistream(false)
		if _, err := copyPooled(to, &member); err != nil {
			return err
		}
	}
}

func unzlib(to io.Writer, from *bufio.Reader) error {
	plain, err := zlib.NewReader(from)
	if err == nil {
		_, err = copyPooled(to, plain)
	}
	return err
}

// methodFinder returns a writer that fails where [bodySetsMethod] would. No compressed body is JSON.
func methodFinder(kind string, isPlain bool) io.Writer {
	var finders []io.Writer
	if strings.Contains(kind, "multipart") {
		finders = append(finders, new(partFinder))
	}
	if isPlain && strings.Contains(kind, "json") {
		finders = append(finders, &found.Walker{Visit: func(path []string, isKey bool, key string) error {
			if isKey && len(path) == 1 && methodParameter().MatchString(key) {
				return errSetsMethod
			}
			return nil
		}})
	}
	return io.MultiWriter(finders...)
}

// A partFinder keeps the end of what it has read, in lower case and with one space for many.
type partFinder struct{ text []byte }

func (f *partFinder) Write(p []byte) (int, error) {
	const word, reach = "method", len(`; name = " _method"`)
	for _, c := range p {
		switch {
		case 'A' <= c && c <= 'Z':
			c += 'a' - 'A'
		case c <= ' ' && bytes.HasSuffix(f.text, []byte(" ")):
			continue
		case c <= ' ':
			c = ' '
		}
		f.text = append(f.text, c)
	}
	for at := 0; ; {
		i := bytes.Index(f.text[at:], []byte(word))
		if i < 0 {
			break
		}
		// The pattern is too slow for a whole upload.
		if at += i + len(word); methodPart().Match(f.text[max(at-reach, 0):min(at+1, len(f.text))]) {
			return 0, errSetsMethod
		}
	}
	f.text = f.text[:copy(f.text, f.text[max(len(f.text)-reach, 0):])]
	return len(p), nil
}
