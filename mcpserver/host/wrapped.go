package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/mcpserver/tool"
	"github.com/tongs/tongs/mcpserver/wrap"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/service"
)

// Pins returns what a person has accepted of the server [mcp.NAME].
func (h *Home) Pins(name string) wrap.Pins {
	return wrap.Pins(filepath.Join(h.Dir, "mcp", name+".json"))
}

// Proxy returns the one for the server [mcp.NAME], which follows the configuration as h does.
// Its log is standard error.
func (h *Host) Proxy(name string) (*wrap.Proxy, error) {
	var (
		mu     sync.Mutex
		parsed []byte
		server wrap.Server
		exists bool
		broken error
	)
	current := func() (wrap.Server, error) {
		mu.Lock()
		defer mu.Unlock()
		text, _, fault := h.Configuration()
		if !bytes.Equal(text, parsed) {
			f, err := config.Parse(text)
			if err != nil {
				return server, err
			}
			server, exists = f.MCP[name]
			parsed, broken = text, server.Validate()
		}
		switch {
		case !exists:
			return server, wrap.ErrRemoved
		case broken != nil:
			return server, fmt.Errorf("%w, or made it invalid: %w", wrap.ErrRemoved, broken)
		case errors.Is(fault, tool.ErrHalted):
			return server, fault
		}
		return server, nil
	}
	if _, err := current(); errors.Is(err, wrap.ErrRemoved) {
		return nil, fmt.Errorf("%s has no MCP server %q; see `tongs mcp list`, and `tongs mcp add`", h.Home.ConfigPath(), name)
	}
	return &wrap.Proxy{
		Name: name, Server: current, Tools: h.Tools(), Pins: h.Home.Pins(name), Log: os.Stderr,
		Transport: func(s service.Service) (http.RoundTripper, error) { return h.transport("mcp:"+name, s) },
	}, nil
}

// transport has a runner of its own, so that no tool can reach the server as a service.
func (h *Host) transport(name string, s service.Service) (http.RoundTripper, error) {
	home, parts := h.Home, h.Tools().Config()
	s.CAFile = home.inHome(s.CAFile)
	r, err := runner.New(latest{home}, home.Sanitizer, parts.Audit, runner.Config{
		Services: map[string]service.Service{name: s}, Store: parts.Resolvers, Locks: filepath.Join(home.Dir, "locks"), WrapTransport: home.WrapTransport,
	})
	if err != nil {
		return nil, err
	}
	return r.Transport(name)
}

// InspectServer is [wrap.Proxy.Inspect] in the folder where the server was first started. In
// any other, a relative path would hand its secrets to another program.
func (h *Home) InspectServer(ctx context.Context, name string) ([]wrap.Pin, error) {
	if err := wrap.CheckName(name); err != nil {
		return nil, err
	}
	record, err := h.Pins(name).Load()
	if err != nil {
		return nil, err
	}
	folder := record.Folder
	if _, err := os.Stat(folder); err != nil {
		if folder, err = os.MkdirTemp("", "tongs-mcp"); err != nil {
			return nil, err
		}
		defer os.RemoveAll(folder) //nolint:errcheck // it holds only what the server has left
	}
	opened, err := h.Open(folder)
	if err != nil {
		return nil, err
	}
	p, err := opened.Proxy(name)
	if err != nil {
		return nil, err
	}
	p.Log = io.Discard // an error quotes its end
	return p.Inspect(ctx)
}
