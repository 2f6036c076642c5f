// Package mcpserver offers Tongs to an agent over MCP.
//
// A [Server] serves a [tool.Set], and adds only what MCP has of its own: transports,
// elicitation and progress. The underlying MCP server is not exposed, so no tool can
// get around the runner's pipeline. [Protect] puts that pipeline around a server that
// a host already has.
package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver/tool"
	"github.com/tongs/tongs/runner"
)

type (
	// Config is what the tools work with.
	Config = tool.Config
	// A Tool is a host's own, whose schemas are derived from two structs as by [mcp.AddTool].
	Tool[In, Out any] = tool.Typed[In, Out]
	// A Plan is what a call would do.
	Plan = runner.Plan
)

// Options are fixed for the life of a [Server].
type Options struct {
	// Version is reported to clients.
	Version string
	// Refresh is as in [tool.Options].
	Refresh func() error
}

// A Server serves any number of MCP sessions.
type Server struct {
	tools     *tool.Set
	sanitizer mask.Sanitizer
	mcp       *mcp.Server
	listed    sync.Map // the names that mcp has
}

// New returns a server with the tools services, status and api_call, and those that
// cfg switches on. The sanitizer must be the one that the runner was made with.
func New(sanitizer mask.Sanitizer, cfg Config, opts Options) (*Server, error) {
	if sanitizer == nil {
		return nil, errors.New("a server needs a sanitizer")
	}
	tools, err := tool.New(cfg, tool.Options{Sanitizer: sanitizer, Refresh: opts.Refresh})
	if err != nil {
		return nil, err
	}
	s := &Server{tools: tools, sanitizer: sanitizer}
	s.mcp = mcp.NewServer(&mcp.Implementation{Name: "tongs", Title: "Tongs", Version: opts.Version}, &mcp.ServerOptions{
		Instructions: tools.Instructions(),
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}},
	})
	s.mcp.AddReceivingMiddleware(splice, maskErrors(sanitizer), s.refresh, noSubscriptions)
	tools.Watch(s.offer)
	return s, nil
}

// offer has the MCP server list tools in place of those that it did, and tell its clients.
func (s *Server) offer(tools []tool.Tool) {
	for _, t := range tools {
		if _, listed := s.listed.Load(t.Name); listed {
			continue
		}
		described := &mcp.Tool{Name: t.Name, Description: t.Description, Annotations: (*mcp.ToolAnnotations)(t.Annotations), InputSchema: t.InputSchema}
		if t.OutputSchema != nil {
			described.OutputSchema = t.OutputSchema
		}
		s.mcp.AddTool(described, s.call)
		s.listed.Store(t.Name, nil)
	}
	for name := range s.listed.Range {
		if !slices.ContainsFunc(tools, func(t tool.Tool) bool { return t.Name == name }) {
			s.listed.Delete(name)
			s.mcp.RemoveTools(name.(string))
		}
	}
}

// Tools returns the set that s serves.
func (s *Server) Tools() *tool.Set { return s.tools }

// Reload replaces the configuration, and tells clients if the tools have changed.
// Calls in progress finish under the old one.
func (s *Server) Reload(cfg Config) error { return s.tools.Reload(cfg) }

// AddTool offers a host's tool. Its name must be new.
func AddTool[In, Out any](s *Server, t Tool[In, Out]) error { return s.tools.Add(t.Tool()) }

// Grant is [tool.Session.Grant].
func (s *Server) Grant(ctx context.Context, session *gate.Session, name string, arguments json.RawMessage) error {
	return s.tools.Session(session).Grant(ctx, name, arguments)
}

// call is the way from every MCP request to a tool.
func (s *Server) call(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	conn := connectionOf(ctx)
	session := s.tools.Session(conn.Session)
	stop := reportProgress(ctx, req, s.sanitizer, &session)
	defer stop()
	return conn.questions.around(ctx, req, session, func(ctx context.Context, session tool.Session) (*mcp.CallToolResult, error) {
		ctx, leave := conn.enter(ctx)
		defer leave()
		result, err := session.Call(ctx, req.Params.Name, req.Params.Arguments)
		switch {
		case errors.Is(err, tool.ErrUnknown):
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
		case err != nil:
			return nil, err
		}
		return conn.splicer.toMCP(result)
	})
}

func toMCP(r tool.Result) (*mcp.CallToolResult, error) {
	out := &mcp.CallToolResult{IsError: r.IsError, Content: []mcp.Content{&mcp.TextContent{Text: r.String()}}}
	if r.Content != nil {
		if err := json.Unmarshal(slices.Concat([]byte(`{"content":`), r.Content, []byte("}")), out); err != nil {
			return nil, errors.New("the tool's content is not MCP's")
		}
	}
	if out.IsError = r.IsError; r.Structured != nil {
		out.StructuredContent = r.Structured
	}
	return out, nil
}

// refresh brings the list up to date, and has the set record a call to a tool that is not on it.
func (s *Server) refresh(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		called, isCall := req.(*mcp.CallToolRequest)
		if !isCall || called.Params == nil {
			s.tools.List()
			return next(ctx, method, req)
		}
		if _, listed := s.listed.Load(called.Params.Name); listed {
			return next(ctx, method, req)
		}
		return s.call(ctx, called)
	}
}

// maskErrors covers an MCP server's own errors, which pass no pipeline and may quote the request.
func maskErrors(s mask.Sanitizer) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, req)
			if err == nil {
				return result, nil
			}
			masked := new(jsonrpc.Error)
			masked.Message, _ = mask.String(s, err.Error(), mask.Options{})
			if coded, ok := errors.AsType[*jsonrpc.Error](err); ok {
				masked.Code = coded.Code
				masked.Data, _, _ = mask.JSON(s, coded.Data, mask.Options{}) // nil if there is none
			}
			if masked.Message == err.Error() && masked.Data == nil {
				return nil, err
			}
			return nil, masked
		}
	}
}
