package mcpserver_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mcpserver"
	"github.com/tongs/tongs/runner"
)

func TestAHostsResultIsMasked(t *testing.T) {
	type result struct {
		Keys    map[string]string `json:"keys"`
		Numbers []json.Number     `json:"numbers"`
		Big     uint64            `json:"big"`
		Absent  *bool             `json:"absent"`
	}
	r, digits := newRig(t), testsecret.From("pin", "123456789", 40)
	r.put("pin", digits)
	add(r, "host", func(context.Context, text) (result, error) {
		return result{
			Keys:    map[string]string{key: `<a> "` + unused + `" \`},
			Numbers: []json.Number{json.Number(digits), "-1.50e+3"}, Big: 1<<64 - 1,
		}, nil
	})
	want := `{"keys":{"[hidden:local://key]":"<a> \"[hidden:local://unused]\" \\"},` +
		`"numbers":["[hidden:local://pin]",-1.50e+3],"big":18446744073709551615,"absent":null}`
	if got := r.connect(nil).ok("host", `{}`); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestMaskingAResultChangesOnlyTheSecret(t *testing.T) {
	r := newRig(t)
	add(r, "echo", echo)
	c := r.connect(nil)
	around := rapid.StringOfN(rapid.RuneFrom([]rune("\"\\/{}[],-1e é<\n\x00\u2028😀")), 0, 12, -1)
	for seed := range 100 {
		before, after := around.Example(2*seed)+" ", " "+around.Example(2*seed+1)
		got := convert[text](json.RawMessage(c.ok("echo", string(must(json.Marshal(text{before + key + after}))))))
		if want := before + "[hidden:local://key]" + after; got.Text != want {
			t.Fatalf("got %q, want %q", got.Text, want)
		}
	}
}

type unencodable struct{}

func (unencodable) MarshalJSON() ([]byte, error) { return nil, errors.New(unused) }

func TestAHostsFailuresAreMasked(t *testing.T) {
	r := newRig(t)
	add(r, "error", func(context.Context, text) (text, error) { return text{key}, errors.New("bad " + unused) })
	add(r, "panic", func(context.Context, text) (text, error) { panic("bad " + unused) })
	add(r, "nil", func(context.Context, text) (text, error) { return text{}, (*fs.PathError)(nil) })
	add(r, "encode", func(context.Context, text) (unencodable, error) { return unencodable{}, nil })
	add(r, "long", func(context.Context, text) (text, error) {
		return text{}, errors.New(strings.Repeat(".", 8<<10-30) + key + strings.Repeat(".", 1<<20))
	})
	c := r.connect(nil)
	c.fails("error", `{}`, "bad [hidden:local://unused]")
	c.fails("panic", `{}`, "panicked: bad [hidden:local://unused]")
	c.fails("nil", `{}`, "<nil>")
	c.fails("encode", `{}`, "[hidden:local://unused]")
	if got := c.fails("long", `{}`, "[hidden:local://key]", "(truncated)"); len(got) > 9<<10 {
		t.Errorf("an error of %d bytes", len(got))
	}
	noSecretIn(t, r.events.Events())
}

func TestProgressIsMasked(t *testing.T) {
	t.Parallel()
	r, messages := newRig(t), make(chan string, 100)
	add(r, "slow", func(ctx context.Context, _ text) (text, error) {
		mcpserver.Progress(ctx, strings.Repeat(".", 170)+unused+strings.Repeat(".", 100)) // cut inside the secret
		<-ctx.Done()
		return text{}, nil
	})
	c := r.connect(&mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
		messages <- req.Params.Message
	}})
	params := &mcp.CallToolParams{Name: "slow"}
	params.SetProgressToken("t")
	go c.CallTool(t.Context(), params) //nolint:errcheck // cancelled with the test
	if got, want := receive(t, messages), strings.Repeat(".", 170)+"[hidden:local://unused]......."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAValueStoredDuringACallIsMasked(t *testing.T) {
	r, late := newRig(t), testsecret.New("late")
	add(r, "rotate", func(context.Context, text) (text, error) {
		r.put("late", late)
		return text{late}, nil
	})
	r.connect(nil).ok("rotate", `{}`, "[hidden:local://late]")
}

func TestEachCallIsAuditedOnce(t *testing.T) {
	r := newRig(t)
	r.api.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, unused) })
	check(mcpserver.AddTool(r.server, mcpserver.Tool[text, runner.CallResult]{
		Name: "host",
		Plan: func(_ context.Context, in text) (mcpserver.Plan, error) {
			if in.Text == "" {
				return mcpserver.Plan{}, errors.New("no text")
			}
			return mcpserver.Plan{Target: in.Text}, nil
		},
		Run: func(ctx context.Context, in text) (runner.CallResult, error) {
			return r.cfg.Runner.Call(ctx, runner.CallRequest{Service: "api", Path: in.Text})
		},
	}))
	first, second := r.connect(nil), r.connect(nil)
	first.ok("api_call", `{"service": "api", "path": "/a"}`, "[hidden:local://unused]")
	first.ok("exec", `{"command": "self", "args": ["print", "`+key+`"]}`)
	second.ok("host", `{"text": "/b"}`)
	second.fails("host", `{}`, "no text")

	refs, events := []string{"local://key"}, r.events.Events()
	line := `self print [hidden:local://key]`
	want := []audit.Event{
		{Tool: "api_call", Target: "api GET /a", Refs: refs, Outcome: audit.Started},
		{Tool: "api_call", Target: "api GET /a", Refs: refs, Outcome: audit.OK, Detail: "status 200", Masked: true},
		{Tool: "exec", Target: line, Outcome: audit.Started},
		{Tool: "exec", Target: line, Outcome: audit.OK, Detail: "exit 0", Masked: true},
		{Tool: "host", Target: "/b", Outcome: audit.Started},
		{Tool: "api_call", Target: "api GET /b", Refs: refs, Outcome: audit.Started},
		{Tool: "api_call", Target: "api GET /b", Refs: refs, Outcome: audit.OK, Detail: "status 200", Masked: true},
		{Tool: "host", Target: "/b", Refs: refs, Outcome: audit.OK, Masked: true},
		{Tool: "host", Outcome: audit.Refused, Detail: "no text"},
	}
	want[1].Status, want[6].Status = 200, 200
	for judged := range 8 {
		want[judged].Verdict, want[judged].Rule = "allow", "policy"
	}
	if diff := cmp.Diff(want, events, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(audit.Event{}, "Time", "Session", "Call", "Duration")); diff != "" {
		t.Fatal(diff)
	}
	var sessions, calls []int // for each event, the first with the same id
	for _, e := range events {
		sessions = append(sessions, slices.IndexFunc(events, func(o audit.Event) bool { return o.Session == e.Session }))
		calls = append(calls, slices.IndexFunc(events, func(o audit.Event) bool { return o.Call == e.Call }))
	}
	if !slices.Equal(sessions, []int{0, 0, 0, 0, 4, 4, 4, 4, 4}) || !slices.Equal(calls, []int{0, 0, 2, 2, 4, 5, 5, 4, 8}) {
		t.Errorf("sessions %v, calls %v", sessions, calls)
	}
}

type fullDisk struct{}

func (fullDisk) Record(audit.Event) error { return errors.New("disk full") }

// forbid fails the test if the API is called or the tool named host runs.
func (r *rig) forbid() {
	r.api.HandleFunc("/", func(http.ResponseWriter, *http.Request) { r.t.Error("the API was called") })
	add(r, "host", func(context.Context, text) (text, error) {
		r.t.Error("the tool ran")
		return text{}, nil
	})
}

var validArguments = map[string]string{
	"host": `{}`, "services": `{}`, "api_call": `{"service": "api", "path": "/"}`, "exec": `{"command": "self", "args": ["print"]}`,
}

func TestNothingRunsUnrecorded(t *testing.T) {
	r := newRig(t)
	r.forbid()
	r.cfg.Audit = fullDisk{}
	r.cfg.Runner = must(runner.New(r.leases, r.sanitizer, fullDisk{}, r.runner))
	check(r.server.Reload(r.cfg))
	c := r.connect(nil)
	for tool, arguments := range validArguments {
		c.fails(tool, arguments, "not run", "disk full")
	}
}

func TestACorruptStoreRefusesAllButStatus(t *testing.T) {
	r := newRig(t)
	r.forbid()
	c, path := r.connect(nil), filepath.Join(r.dir, "secrets.store")
	c.ok("services", `{}`)
	good := must(os.ReadFile(path))
	check(os.WriteFile(path, good[:len(good)-1], 0o600))
	for tool, arguments := range validArguments {
		c.fails(tool, arguments, "secrets.store")
	}
	c.ok("status", `{}`, `"ok":false`, "secrets.store")
	check(os.WriteFile(path, good, 0o600))
	c.ok("services", `{}`)
}

func TestBadArgumentsAreRefused(t *testing.T) {
	r := newRig(t)
	r.forbid()
	c := r.connect(nil)
	for _, tc := range [][3]string{
		{"api_call", `{"service": "api"}`, "path"},
		{"api_call", `{"service": "api", "path": "/", "Method": "DELETE"}`, "Method"},
		{"api_call", `{"service": "api", "path": "/", "query": {"a": {}}}`, "query"},
		{"exec", `{"command": "self", "args": [null]}`, "args"},
		{"exec", `{"command": "self", "args": "` + key + `"}`, "[hidden:local://key]"},
		{"host", `[]`, "object"},
		{"host", `{"text": "` + strings.Repeat("x", 4<<20) + `"}`, "limit of 4194304 bytes"},
	} {
		c.fails(tc[0], tc[1], "invalid arguments", tc[2])
	}
	r.cfg.MaxArguments = 10
	check(r.server.Reload(r.cfg))
	c.fails("host", `{"text":"x"}`, "limit of 10 bytes")
	if events := r.events.Events(); len(events) != 8 || slices.ContainsFunc(events, func(e audit.Event) bool { return e.Outcome != audit.Refused }) {
		t.Errorf("want 8 refusals: %v", events)
	}
	noSecretIn(t, r.events.Events())
}
