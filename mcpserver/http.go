package mcpserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxEnvelope is the room in a request for all but a call's arguments.
const maxEnvelope = 64 << 10

// Handler serves Streamable HTTP to one peer. The host authenticates each request,
// and passes on only that peer's. The peer needs a Session, and cannot be elicited from.
//
// The handler keeps nothing between requests, so servers that share a gate's store
// can take turns. A request is one message, of at most [Config.MaxArguments] and 64
// KiB. Its call ends with its context, and has ended when ServeHTTP returns. A request
// from a foreign origin is refused; which Host to answer to is for the host to say.
func (s *Server) Handler(peer Peer) (http.Handler, error) {
	switch {
	case peer.Session == nil:
		return nil, errors.New("a peer over HTTP needs a session, or each request would start clean")
	case peer.Elicit:
		return nil, errors.New("a peer over HTTP cannot approve calls, as it may be the agent itself")
	}
	streamable := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.mcp }, &mcp.StreamableHTTPOptions{
		Stateless: true, DisableLocalhostProtection: true, MaxRequestBodyBytes: -1, // readMessage has the limit
	})
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, status, err := readMessage(w, req, int64(s.tools.Config().MaxArguments)+maxEnvelope)
		if err != nil {
			http.Error(w, err.Error(), status)
			return
		}
		ctx, current, end := s.open(req.Context(), peer)
		defer end()
		current.oneRequest, current.splicer = true, newSplicer(w)
		req = req.WithContext(ctx)
		req.Body = io.NopCloser(bytes.NewReader(body))
		streamable.ServeHTTP(splicedResponse{w, current.splicer}, req)
	})), nil
}

// readMessage refuses a batch, in which one request would make any number of calls.
func readMessage(w http.ResponseWriter, req *http.Request, limit int64) (body []byte, status int, err error) {
	tooLarge := req.ContentLength > limit
	if !tooLarge {
		body, err = io.ReadAll(http.MaxBytesReader(w, req.Body, limit))
		_, tooLarge = errors.AsType[*http.MaxBytesError](err)
	}
	switch {
	case tooLarge:
		return nil, http.StatusRequestEntityTooLarge, fmt.Errorf("the request is larger than the limit of %d bytes", limit)
	case err != nil:
		return nil, http.StatusBadRequest, errors.New("the request did not arrive whole")
	case req.Method == http.MethodPost && !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")):
		return nil, http.StatusBadRequest, errors.New("send one JSON-RPC message in a request, and no batch")
	}
	return body, http.StatusOK, nil
}

// noSubscriptions keeps a client over HTTP from holding a request open for news of
// changed tools, which would keep a server from ever draining.
func noSubscriptions(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if !connectionOf(ctx).oneRequest {
			return next(ctx, method, req)
		}
		if listen, ok := req.(*mcp.SubscriptionsListenRequest); ok && listen.Params != nil {
			listen.Params.Notifications = &mcp.NotificationSubscriptions{}
		}
		result, err := next(ctx, method, req)
		if err != nil {
			return result, err
		}
		switch result := result.(type) {
		case *mcp.InitializeResult:
			result.Capabilities = &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}
		case *mcp.DiscoverResult:
			result.Capabilities = &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}
		}
		return result, nil
	}
}
