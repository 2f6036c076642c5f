package mcpserver_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/internal/test/testcorpus"
)

// BenchmarkAPICall times a whole session: the client, the pipeline, and a request
// over loopback. The audit log is in memory.
func BenchmarkAPICall(b *testing.B) {
	for _, size := range []struct {
		name  string
		bytes int
	}{{"1KiB", 1 << 10}, {"1MiB", 1 << 20}} {
		b.Run(size.name, func(b *testing.B) {
			r, body := newRig(b), testcorpus.Issues(size.bytes)
			r.api.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				_, _ = w.Write(body)
			})
			c, arguments := r.connect(nil), `{"service": "api", "path": "/issues"}`
			c.ok("api_call", arguments, `"status":200`, `"truncated":false`)
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				if must(c.CallTool(b.Context(), &mcp.CallToolParams{Name: "api_call", Arguments: json.RawMessage(arguments)})).IsError {
					b.Fatal("the call failed")
				}
			}
		})
	}
}
