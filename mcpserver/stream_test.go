package mcpserver_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/internal/test/testcorpus"
	"github.com/tongs/tongs/mcpserver"
	"github.com/tongs/tongs/mcpserver/tool"
	"github.com/tongs/tongs/runner"
)

func TestALongResultIsTheSameOnEveryTransport(t *testing.T) {
	r := newRig(t)
	long := string(testcorpus.Issues(8<<10)) + "<&>\u2028\x01\"body\":\"\""
	r.api.HandleFunc("/", func(w http.ResponseWriter, req *http.Request) {
		w.Header()["Date"], w.Header()["body"] = nil, []string{""}
		_, _ = io.WriteString(w, req.URL.Path+long)
	})
	add(r, "echo", echo)
	check(r.server.Tools().Add(tool.Tool{Name: "indented", InputSchema: json.RawMessage(`{"type":"object"}`),
		Prepare: func(context.Context, json.RawMessage) (runner.Op[tool.Result], error) {
			return runner.Op[tool.Result]{Plan: runner.Plan{Action: flow.Action{Effect: flow.Local}}, Run: func(context.Context, *runner.Call) (tool.Result, error) {
				return tool.Result{Structured: must(json.MarshalIndent(text{long}, "", " "))}, nil
			}}, nil
		}}))
	calls := [][2]string{{"indented", "{}"}, {"echo", string(must(json.Marshal(text{long + key})))}}
	for _, path := range []string{"a", "b", "c"} {
		calls = append(calls, [2]string{"api_call", `{"service":"api","path":"/` + path + `"}`})
	}
	results := func(session *mcp.ClientSession) []*mcp.CallToolResult {
		all := make([]*mcp.CallToolResult, len(calls))
		var running sync.WaitGroup
		for i, call := range calls {
			running.Go(func() {
				all[i] = must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: call[0], Arguments: json.RawMessage(call[1])}))
			})
		}
		running.Wait()
		return all
	}
	want := results(r.connect(nil).ClientSession) // as the SDK encodes them
	noSecretIn(t, want)
	if got := want[2].Content[0].(*mcp.TextContent).Text; !strings.HasSuffix(got, `"truncated":false}`+"\n\n/a"+long) {
		t.Fatalf("the text is %s", got)
	}

	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	served := make(chan error, 1)
	go func() { served <- r.server.Run(t.Context(), mcpserver.Stream{Reader: serverIn, Writer: serverOut}) }()
	web := httptest.NewServer(must(r.server.Handler(mcpserver.Peer{Session: gate.NewSession()})))
	defer web.Close()
	for name, transport := range map[string]mcp.Transport{
		"a stream": &mcp.IOTransport{Reader: clientIn, Writer: clientOut}, "HTTP": &mcp.StreamableClientTransport{Endpoint: web.URL},
	} {
		session := must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil))
		if diff := cmp.Diff(string(must(json.Marshal(want))), string(must(json.Marshal(results(session))))); diff != "" {
			t.Errorf("over %s: %s", name, diff)
		}
		check(session.Close())
	}
	check(receive(t, served))
}
