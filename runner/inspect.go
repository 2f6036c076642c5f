package runner

import (
	"errors"
	"io"
)

// copyInspected copies from one to the other, but each part only once inspect has read it and
// asks for more. What inspect leaves unread is copied too, unless it has failed.
func copyInspected(to io.Writer, from io.Reader, inspect func(io.Reader) error) error {
	l := &lagging{to: to, from: from}
	err := inspect(l)
	if l.err != nil && !errors.Is(l.err, io.EOF) {
		return l.err
	}
	if err == nil {
		err = l.pass()
	}
	if err == nil && l.err == nil {
		_, err = copyPooled(to, from)
	}
	return err
}

// A lagging reader writes what it has read, one read later.
type lagging struct {
	to   io.Writer
	from io.Reader
	held []byte
	err  error
}

func (l *lagging) Read(p []byte) (n int, _ error) {
	if l.err == nil {
		l.err = l.pass()
	}
	if l.err == nil {
		n, l.err = l.from.Read(p)
		l.held = append(l.held, p[:n]...)
	}
	return n, l.err
}

func (l *lagging) pass() (err error) {
	if len(l.held) > 0 {
		_, err = l.to.Write(l.held)
	}
	l.held = l.held[:0]
	return err
}

// inspected returns body as [copyInspected] passes it on. Closing it ends that.
func inspected(body io.ReadCloser, inspect func(io.Reader) error) io.ReadCloser {
	r, w := io.Pipe()
	go func() { w.CloseWithError(copyInspected(w, body, inspect)) }()
	return inspectedBody{r, body}
}

type inspectedBody struct {
	*io.PipeReader
	source io.Closer
}

func (b inspectedBody) Close() error { return errors.Join(b.PipeReader.Close(), b.source.Close()) }
