package mcpserver

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver/tool"
	"github.com/tongs/tongs/runner"
)

// A Peer says who is at the other end of a connection.
type Peer struct {
	// Session takes on the labels of the connection's calls. Connections may share
	// one. If nil, the connection is a session of its own.
	Session *gate.Session
	// Elicit lets the client answer the gate's questions. Set it only for a
	// program of the person's own: an agent that is the client would approve itself.
	Elicit bool
}

// Run serves a client that the person has started, as on stdio, in a session of its
// own. For any other client, use [Server.Serve].
func (s *Server) Run(ctx context.Context, transport mcp.Transport) error {
	return s.Serve(ctx, transport, Peer{Elicit: true})
}

// Serve serves one connection, until its client leaves or ctx ends. The calls in
// progress are then cancelled, and have ended when Serve returns.
func (s *Server) Serve(ctx context.Context, transport mcp.Transport, peer Peer) error {
	if peer.Session == nil {
		peer.Session = gate.NewSession()
		defer s.tools.Session(peer.Session).Close()
	}
	ctx, _, end := s.open(ctx, peer)
	defer end()
	conn, err := s.mcp.Connect(ctx, transport, nil)
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() }) // Wait has the error
	err = conn.Wait()
	if !stop() {
		return nil // asked to end
	}
	return err
}

// A connection ties calls to its own life. It is the gate of its context's caller,
// which is how a request finds it.
type connection struct {
	gate.SessionKeeper
	Peer
	questions *questions // nil if the peer is not to be asked
	splicer   *splicer   // nil on a transport that is not Tongs' own
	ended     context.Context
	calls     sync.RWMutex // each call holds it for reading
	// oneRequest is set over HTTP, where a connection lasts no longer.
	oneRequest bool
}

func connectionOf(ctx context.Context) *connection { return runner.CallerOf(ctx).Gate.(*connection) }

// open starts a connection. Calling end cancels its calls, and waits for them.
func (s *Server) open(ctx context.Context, peer Peer) (_ context.Context, _ *connection, end func()) {
	ctx, cancel := context.WithCancel(ctx)
	conn := &connection{SessionKeeper: s.tools.Config().Gate.For(peer.Session), Peer: peer, ended: ctx}
	if peer.Elicit {
		conn.questions = new(questions)
	}
	return runner.WithCaller(ctx, runner.Caller{Session: peer.Session.ID, Client: peer.Session.Client, Gate: conn}), conn, func() {
		cancel()
		conn.calls.Lock()
		defer conn.calls.Unlock()
	}
}

// enter returns a context that ends with the connection, and what a call calls on leaving.
func (conn *connection) enter(ctx context.Context) (context.Context, func()) {
	conn.calls.RLock()
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(conn.ended, cancel)
	return ctx, func() {
		stop()
		cancel()
		conn.calls.RUnlock()
	}
}

const (
	heartbeat  = time.Second
	maxMessage = 200
)

// Progress sets the message of the next progress notification for the call that
// ctx belongs to. A client that asks for progress gets one each second, masked.
func Progress(ctx context.Context, message string) { runner.Progress(ctx, message) }

// reportProgress keeps a client from timing out while a call of session runs.
func reportProgress(ctx context.Context, req *mcp.CallToolRequest, s mask.Sanitizer, session *tool.Session) (stop func()) {
	token := req.Params.GetProgressToken()
	if token == nil {
		return func() {}
	}
	var latest atomic.Pointer[string]
	session.Progress = func(message string) { latest.Store(&message) }
	var reporter sync.WaitGroup
	reporting, cancel := context.WithCancel(ctx)
	reporter.Go(func() {
		ticker := time.NewTicker(heartbeat)
		defer ticker.Stop()
		for beat := 1; ; beat++ {
			select {
			case <-reporting.Done():
				return
			case <-ticker.C:
			}
			message := fmt.Sprint("running for ", time.Duration(beat)*heartbeat)
			if text := latest.Load(); text != nil {
				message = mask.Head(s, *text, maxMessage).Text
			}
			// A client that has gone ends the call by itself.
			_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
				ProgressToken: token, Progress: float64(beat), Message: message,
			})
		}
	})
	return func() { cancel(); reporter.Wait() }
}
