package proxy

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"sync"
)

// A tunnel is a client's connection after CONNECT.
type tunnel struct {
	net.Conn
	in   io.Reader // starts with what came right behind the CONNECT
	site *site     // nil for another host
}

// hijack accepts a CONNECT. If the client has gone, the first read will tell.
func hijack(w http.ResponseWriter, s *site) (*tunnel, error) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n")
	return &tunnel{conn, io.MultiReader(bytes.NewReader(early), conn), s}, nil
}

func (t *tunnel) Read(p []byte) (int, error) { return t.in.Read(p) }

// copyAndClose copies src to dst and passes its end on, leaving the other direction open.
func copyAndClose(dst net.Conn, src io.Reader) {
	_, err := io.Copy(dst, src)
	if half, ok := dst.(interface{ CloseWrite() error }); !ok || err != nil || half.CloseWrite() != nil {
		_ = dst.Close()
	}
}

// A queue is a listener that accepts what is pushed.
type queue struct {
	addr   net.Addr
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newQueue(addr net.Addr) *queue {
	return &queue{addr: addr, conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (q *queue) push(conn net.Conn) {
	select {
	case q.conns <- conn:
	case <-q.closed:
		_ = conn.Close()
	}
}

func (q *queue) Accept() (net.Conn, error) {
	select {
	case conn := <-q.conns:
		return conn, nil
	case <-q.closed:
		return nil, net.ErrClosed
	}
}

func (q *queue) Close() error {
	q.once.Do(func() { close(q.closed) })
	return nil
}

func (q *queue) Addr() net.Addr { return q.addr }
