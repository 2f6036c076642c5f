package mcpserver_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mcpserver"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/local"
	"github.com/tongs/tongs/runner"
)

func TestMistakesOfAHostAreErrors(t *testing.T) {
	r := newRig(t)
	r.cfg.DisableExec = true
	check(r.server.Reload(r.cfg))
	_, noSanitizer := mcpserver.New(nil, r.cfg, mcpserver.Options{})
	for want, err := range map[string]error{
		"sanitizer": noSanitizer,
		"runner":    r.server.Reload(mcpserver.Config{Audit: audit.Discard}),
		"workspace": r.server.Reload(mcpserver.Config{Runner: r.cfg.Runner, Scanner: r.cfg.Scanner}),
		"taken":     mcpserver.AddTool(r.server, mcpserver.Tool[text, text]{Name: "exec", Run: echo}),
		"letters":   mcpserver.AddTool(r.server, mcpserver.Tool[text, text]{Name: "a b", Run: echo}),
		"Run":       mcpserver.AddTool(r.server, mcpserver.Tool[text, text]{Name: "a"}),
		"struct": mcpserver.AddTool(r.server, mcpserver.Tool[text, string]{
			Name: "a", Run: func(context.Context, text) (string, error) { return "", nil },
		}),
	} {
		contains(t, fmt.Sprint(err), want)
	}
	if got := r.connect(nil).tools(); !slices.Equal(got, []string{"api_call", "read_file", "scan", "services", "status"}) {
		t.Errorf("tools: %v", got)
	}
}

func TestReloadSwitchesExec(t *testing.T) {
	r, changed := newRig(t), make(chan struct{}, 10)
	c := r.connect(&mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} }})
	c.ok("services", `{}`, "self")

	r.cfg.DisableExec = true
	check(r.server.Reload(r.cfg))
	receive(t, changed)
	if _, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: "exec"}); err == nil || slices.Contains(c.tools(), "exec") {
		t.Error("exec is still there")
	}
	c.ok("services", `{}`, `"commands":[]`)

	r.cfg.DisableExec = false
	check(r.server.Reload(r.cfg))
	receive(t, changed)
	c.ok("exec", validArguments["exec"])
}

// A firstRevision counts its revisions from where every other one does.
type firstRevision struct{ *local.Store }

func (firstRevision) Revision(context.Context, ref.Ref) string { return "1" }

func TestReloadLearnsAnotherStore(t *testing.T) {
	r := newRig(t)
	add(r, "echo", echo)
	c := r.connect(nil)
	for _, name := range []string{"one", "two"} {
		r.store = newStore(t.TempDir())
		r.put(name, testsecret.New(name))
		r.cfg.Resolvers = resolver.Mux{"local": firstRevision{r.store}}
		check(r.server.Reload(r.cfg))
		c.ok("echo", `{"text": "`+testsecret.New(name)+`"}`, "[hidden:local://"+name+"]")
	}
}

// hang starts a command that holds a secret file. It returns the file's path, and
// a channel that is closed when the command has ended.
func (r *rig) hang(ctx context.Context, c *client) (file string, ended <-chan struct{}) {
	files, gone := make(chan string, 1), make(chan struct{})
	r.api.HandleFunc("/hang", func(_ http.ResponseWriter, req *http.Request) {
		files <- string(must(io.ReadAll(req.Body)))
		<-req.Context().Done()
		close(gone)
	})
	params := &mcp.CallToolParams{Name: "exec", Arguments: json.RawMessage(`{"command": "self", "args": ["hang", "` + r.url + `/hang"],
		"env": {"TOKEN": "{{local://key}}"}, "files": {"FILE": "{{local://key}}"}}`)}
	params.SetProgressToken("t")
	go c.CallTool(ctx, params) //nolint:errcheck // it never has a result
	file = receive(r.t, files)
	if string(must(os.ReadFile(file))) != key {
		r.t.Fatal("the file does not hold the secret")
	}
	return file, gone
}

func TestACommandEndsWithItsSession(t *testing.T) {
	for name, end := range map[string]func(*client){
		"the client vanishes": func(c *client) { check(c.wire.Close()) },
		"the context ends":    func(c *client) { c.stop() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			c := r.connect(nil)
			file, ended := r.hang(t.Context(), c)
			end(c)
			check(c.wait())
			if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("the file outlived Run: %v", err)
			}
			if events := r.events.Events(); len(events) != 2 || events[1].Outcome != audit.Failed {
				t.Errorf("events: %v", events)
			}
			receive(t, ended)
		})
	}
}

func TestACommandReportsProgressAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	r, messages := newRig(t), make(chan string, 100)
	bus := audit.NewBus()
	events, unsubscribe := bus.Subscribe(10)
	defer unsubscribe()
	r.cfg.Audit, r.cfg.Runner = bus, must(runner.New(r.leases, r.sanitizer, bus, r.runner))
	check(r.server.Reload(r.cfg))
	c := r.connect(&mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
		messages <- req.Params.Message
	}})
	ctx, cancel := context.WithCancel(t.Context())
	file, ended := r.hang(ctx, c)
	contains(t, receive(t, messages), "lines printed: 1")
	cancel()
	receive(t, ended)
	if first, last := receive(t, events), receive(t, events); first.Outcome != audit.Started || last.Outcome != audit.Failed {
		t.Errorf("events: %v, %v", first, last)
	}
	if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the file outlived the call: %v", err)
	}
	c.ok("services", `{}`)
}
