package runner

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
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

// unzlib also takes deflate without zlib's header, as .NET sends it.
func unzlib(to io.Writer, from *bufio.Reader) error {
	if head, _ := from.Peek(2); len(head) == 2 && (head[0]&0x0f != 8 || binary.BigEndian.Uint16(head)%31 != 0) {
		_, err := copyPooled(to, flate.NewReader(from))
		return err
	}
	plain, err := zlib.NewReader(from)
	if err == nil {
		_, err = copyPooled(to, plain)
	}
	return err
}

// methodFinder returns a writer that fails where [bodySetsMethod] would. No compressed body is JSON.
func methodFinder(kind string, isPlain bool) io.Writer {
	var finders []io.Writer
	if strings.Contains(strings.ToLower(kind), "multipart") {
		finders = append(finders, newPartFinder(kind))
	}
	if isPlain && strings.Contains(strings.ToLower(kind), "json") {
		finders = append(finders, &found.Walker{OneObject: true, Visit: func(path []string, isKey bool, key string) error {
			if isKey && len(path) == 1 && methodParameter().MatchString(key) {
				return errSetsMethod
			}
			return nil
		}})
	}
	return io.MultiWriter(finders...)
}

// plainBoundary matches a content type from which every server takes the same boundary.
var plainBoundary = lazy.Regexp(`(?i)\Amultipart/(?:form-data|mixed|related)(?:; *charset=[\w-]+)?; *boundary=(?:([\w+.-]+)|"([\w+.=/-]+)")(?:; *charset=[\w-]+)?\z`)

// A partFinder searches the headers of a form's parts, as a file may well mention the field.
// Servers differ in where those are, so they last from any delimiter to an empty line in CRLF.
type partFinder struct {
	delimiter []byte // without one, all is searched
	inContent bool
	tail      []byte // the end of what it has read
	text      []byte // the end of the headers, in lower case and with one space for many
}

func newPartFinder(kind string) *partFinder {
	if m := plainBoundary().FindStringSubmatch(kind); m != nil && strings.Count(strings.ToLower(kind), "boundary=") == 1 {
		return &partFinder{delimiter: []byte("--" + m[1] + m[2])}
	}
	return new(partFinder)
}

func (f *partFinder) Write(p []byte) (int, error) {
	const emptyLine = "\r\n\r\n"
	at := len(f.tail)
	f.tail = append(f.tail, p...)
	for data := f.tail; at < len(data); {
		if f.inContent {
			_, rest, ends := bytes.Cut(data[max(at-len(f.delimiter), 0):], f.delimiter)
			at, f.inContent = len(data)-len(rest), !ends
			continue
		}
		line, _, _ := bytes.Cut(data[at:], []byte("\n"))
		end := min(at+len(line)+1, len(data))
		if f.namesMethod(data[at:end]) {
			return 0, errSetsMethod
		}
		// Rack reads on past an empty line that comes first.
		before, ends := bytes.CutSuffix(data[:end], []byte(emptyLine))
		at, f.inContent = end, ends && !bytes.HasSuffix(before, f.delimiter)
	}
	f.tail = keepLast(f.tail, len(f.delimiter)+len(emptyLine))
	return len(p), nil
}

// namesMethod reads more of the headers.
func (f *partFinder) namesMethod(p []byte) bool {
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
		i := bytes.Index(f.text[at:len(f.text)-1], []byte(word)) // the next byte tells whether the name goes on
		if i < 0 {
			break
		}
		// The pattern is too slow for a whole upload.
		if at += i + len(word); methodPart().Match(f.text[max(at-reach, 0) : at+1]) {
			return true
		}
	}
	f.text = keepLast(f.text, reach)
	return false
}

func keepLast(text []byte, n int) []byte { return text[:copy(text, text[max(len(text)-n, 0):])] }
