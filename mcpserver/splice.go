package mcpserver

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"strconv"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/mcpserver/tool"
)

// The SDK parses a result three more times on its way out, which costs more than masking it. So
// the SDK is given short placeholders, and the JSON takes their place in the bytes that it writes.

// minSpliced is the size from which that pays.
const minSpliced = 1 << 10

// A splicer writes what the SDK has encoded, with the held JSON in its placeholders' stead.
// Each write must be whole messages.
type splicer struct {
	w io.Writer
	// prefix starts each placeholder. It is never sent, so nobody can forge one.
	prefix string

	mu    sync.Mutex
	count int
	held  map[string][]byte
}

func newSplicer(w io.Writer) *splicer {
	return &splicer{w: w, prefix: rand.Text(), held: map[string][]byte{}}
}

// hold returns the string that stands for value, which is JSON on one line.
func (s *splicer) hold(value []byte) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count++
	id := strconv.Itoa(s.count)
	s.held[id] = value
	return s.prefix + id
}

func (s *splicer) take(id string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer delete(s.held, id)
	return s.held[id]
}

func (s *splicer) Write(message []byte) (int, error) {
	for rest := message; len(rest) > 0; {
		before, after, found := bytes.Cut(rest, []byte(`"`+s.prefix))
		id, after, _ := bytes.Cut(after, []byte(`"`))
		_, err := s.w.Write(before)
		if rest = after; found && err == nil {
			_, err = s.w.Write(s.take(string(id)))
		}
		if err != nil {
			return 0, err
		}
	}
	return len(message), nil
}

func (s *splicer) Close() error { return nil }

// A splicedResponse is one over HTTP.
type splicedResponse struct {
	http.ResponseWriter
	splicer *splicer
}

func (r splicedResponse) Write(p []byte) (int, error) { return r.splicer.Write(p) }
func (r splicedResponse) Unwrap() http.ResponseWriter { return r.ResponseWriter }

// unspliced carries a result as far as [splice].
type unspliced struct{ tool.Result }

// toMCP leaves a long result to [splice] if s is not nil.
func (s *splicer) toMCP(r tool.Result) (*mcp.CallToolResult, error) {
	// Masking has checked that it is JSON, but a host's tool may have indented it.
	if s == nil || len(r.Structured) < minSpliced || r.Content != nil || bytes.IndexByte(r.Structured, '\n') >= 0 || bytes.IndexByte(r.Structured, '\r') >= 0 {
		return toMCP(r)
	}
	return &mcp.CallToolResult{IsError: r.IsError, StructuredContent: unspliced{r}}, nil
}

// splice must be the outermost middleware, so that each placeholder is written.
func splice(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		if called, ok := result.(*mcp.CallToolResult); ok && called != nil && err == nil {
			if long, ok := called.StructuredContent.(unspliced); ok {
				s := connectionOf(ctx).splicer
				called.Content = []mcp.Content{&mcp.TextContent{Text: s.hold(long.Quoted())}}
				called.StructuredContent = s.hold(long.Structured)
			}
		}
		return result, err
	}
}
