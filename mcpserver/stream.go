package mcpserver

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/runner"
)

// grace is how long requests may run on after their input has ended. It is
// short, as a client that has died looks the same as one that has said all.
const grace = 2 * time.Second

// lastWords is how long a write may then still take, as also after a signal.
const lastWords = time.Second

// A Stream is [mcp.IOTransport] as the tongs binary serves it. It sends long results at less
// cost, and answers the requests that were piped in just before the end of the input, which the
// SDK would drop. Nor does it wait for ever, keeping its leases, on a client that has stopped reading.
type Stream struct {
	// Reader is closed with the connection, and Writer is not.
	Reader io.ReadCloser
	Writer io.Writer
	// MaxLineLength is as in [mcp.IOTransport].
	MaxLineLength int
}

// Connect implements [mcp.Transport].
func (t Stream) Connect(ctx context.Context) (mcp.Connection, error) {
	writer := newSplicer(t.Writer)
	if current, ours := runner.CallerOf(ctx).Gate.(*connection); ours {
		current.splicer = writer
	}
	conn, err := (&mcp.IOTransport{Reader: t.Reader, Writer: writer, MaxLineLength: t.MaxLineLength}).Connect(ctx)
	if err != nil {
		return nil, err
	}
	c := &lingeringConn{Connection: conn, answered: make(chan struct{}, 1), abandoned: make(chan struct{})}
	c.abandonSoon = sync.OnceFunc(func() { time.AfterFunc(lastWords, func() { close(c.abandoned) }) })
	context.AfterFunc(ctx, c.abandonSoon)
	return c, nil
}

type lingeringConn struct {
	mcp.Connection
	open     sync.Map // the ids of requests that await an answer
	answered chan struct{}
	// abandoned is closed once no write is waited for.
	abandoned   chan struct{}
	abandonSoon func()
}

func (c *lingeringConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	// A subscription is answered only when it ends.
	if req, ok := message.(*jsonrpc.Request); ok && req.IsCall() && req.Method != "subscriptions/listen" {
		c.open.Store(req.ID, nil)
	}
	if err != nil {
		defer c.abandonSoon()
	}
	if errors.Is(err, io.EOF) {
		for deadline := time.After(grace); c.isBusy(); {
			select {
			case <-c.answered:
			case <-deadline:
				return nil, err
			}
		}
	}
	return message, err
}

func (c *lingeringConn) Write(ctx context.Context, message jsonrpc.Message) (err error) {
	written := make(chan error, 1) // a write to standard output cannot be interrupted
	go func() { written <- c.Connection.Write(ctx, message) }()
	select {
	case err = <-written:
	case <-c.abandoned:
		err = errors.New("the client has stopped reading")
	}
	if resp, ok := message.(*jsonrpc.Response); ok {
		c.open.Delete(resp.ID)
		c.wake()
	}
	return err
}

// Close comes once nothing more will be answered.
func (c *lingeringConn) Close() error {
	c.open.Clear()
	c.wake()
	return c.Connection.Close()
}

func (c *lingeringConn) wake() {
	select {
	case c.answered <- struct{}{}:
	default:
	}
}

func (c *lingeringConn) isBusy() bool {
	for range c.open.Range {
		return true
	}
	return false
}
