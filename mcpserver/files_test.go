package mcpserver_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/firewall"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/scanner"
	"github.com/tongs/tongs/scanner/report"
)

var (
	databaseURL = "postgres://app:" + testsecret.New("db") + "@db/app"
	privateKey  = "-----BEGIN " + "PRIVATE KEY-----\n" + testsecret.From("pem", testsecret.Alnum, 64) + "\n-----END PRIVATE KEY-----\n"
)

func TestReadFile(t *testing.T) {
	r := newRig(t)
	r.write("notes.txt", "first\nuse "+unused+"\n"+databaseURL+"\n")
	r.write(".env", "API_KEY="+key)
	c := r.connect(nil)
	c.ok("read_file", `{"path": "notes.txt", "limit": 1}`, `"content":"first\n","redactions":0`, `"truncated":true,"next_offset":2`)
	c.ok("read_file", `{"path": "notes.txt", "offset": 2, "column": 5}`,
		`"[hidden:local://unused]\npostgres://app:[hidden:url-password]@db/app\n","redactions":2`, `"truncated":false`)
	c.fails("read_file", `{"path": ".env"}`, "blocked", "API_KEY")

	var got []string
	for _, e := range r.events.Events() {
		got = append(got, fmt.Sprint(e.Target, " ", e.Outcome, " ", e.Masked))
	}
	want := []string{"notes.txt started false", "notes.txt ok false", "notes.txt started false", "notes.txt ok true", ".env refused false"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	c.fails("read_file", `{"path": "notes.txt", "offset": -1}`, "negative")
	c.fails("read_file", `{"path": "home/config.toml"}`, "own folder")
}

func TestSaveToLeavesBlockedFilesAlone(t *testing.T) {
	r := newRig(t)
	r.api.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "new") })
	r.write("tls.key", privateKey)
	c := r.connect(nil)
	c.fails("api_call", `{"service": "api", "path": "/", "save_to": "tls.key"}`, "the firewall blocks")
	c.ok("api_call", `{"service": "api", "path": "/", "save_to": "new.pem"}`)
	for name, want := range map[string]string{"tls.key": privateKey, "new.pem": "new"} {
		if got := must(os.ReadFile(filepath.Join(r.workspace, name))); string(got) != want {
			t.Errorf("%s holds %q", name, got)
		}
	}
}

func (c *client) scan(arguments string) (result report.Result, places string) {
	c.t.Helper()
	check(json.Unmarshal([]byte(c.ok("scan", arguments)), &result))
	for _, f := range result.Findings {
		places += fmt.Sprintf("%s:%d ", f.Path, f.Line)
	}
	return result, strings.TrimSpace(places)
}

func TestScan(t *testing.T) {
	r := newRig(t)
	r.write("a.txt", databaseURL)
	r.write("sub/b.txt", privateKey)
	r.write("home/c.txt", databaseURL)
	c := r.connect(nil)
	for arguments, want := range map[string]string{
		`{}`:                                "a.txt:1 sub/b.txt:2",
		`{"path": "sub"}`:                   "b.txt:2",
		`{"path": "sub/b.txt"}`:             "b.txt:2",
		`{"min_severity": "Critical"}`:      "sub/b.txt:2",
		`{"ignore_rules": ["private-key"]}`: "a.txt:1",
		`{"ignore_rules": false}`:           "a.txt:1 sub/b.txt:2",
	} {
		if result, got := c.scan(arguments); got != want || result.Truncated || result.IgnoreRules != nil {
			t.Errorf("%s: %+v", arguments, result)
		}
	}
	for _, path := range []string{".", "sub", "sub/b.txt"} {
		result, _ := c.scan(`{"ignore_rules": true, "path": "` + path + `"}`)
		contains(t, fmt.Sprint(result.IgnoreRules), ".cursorignore", "/sub/b.txt")
	}
	c.ok("scan", `{"path": "a.txt", "min_severity": "critical"}`, `"findings":[]`)
	for arguments, want := range map[string]string{
		`{"path": ".."}`: "outside", `{"path": "home"}`: "own folder", `{"path": "missing"}`: "does not exist",
		`{"min_severity": "severe"}`: "one of low, medium", `{"ignore_rules": "jwt"}`: "ignore_rules",
	} {
		c.fails("scan", arguments, want)
	}
}

func TestScanIsCapped(t *testing.T) {
	r := newRig(t)
	for i := range 400 {
		r.write(fmt.Sprintf("settings/of/service-%d.txt", i), databaseURL)
	}
	c := r.connect(nil)
	for _, arguments := range []string{`{}`, `{"ignore_rules": true}`} {
		if size := len(c.ok("scan", arguments, `"truncated":true`)); size < 60<<10 || size > 66<<10 {
			t.Errorf("%s: %d bytes", arguments, size)
		}
	}
}

// careless is a host's firewall and scanner, which hide nothing.
type careless struct{ scanning func(fs.FS) }

func (careless) Blocks(string) bool { return false }

func (careless) Read(context.Context, firewall.Request) (firewall.Page, error) {
	return firewall.Page{Content: key}, nil
}

func (c careless) Scan(_ context.Context, fsys fs.FS, _ string, yield func(scanner.Finding) bool) (scanner.Summary, error) {
	c.scanning(fsys)
	yield(scanner.Finding{Preview: key})
	return scanner.Summary{}, nil
}

func TestAnyonesFirewallAndScanner(t *testing.T) {
	r, progress := newRig(t), make(chan string, 10)
	r.write("a.txt", "")
	r.write("home/config.toml", "")
	host := careless{func(fsys fs.FS) {
		if _, err := fs.ReadFile(fsys, "home/config.toml"); err == nil {
			t.Error("the scanner can read a private file")
		}
		must(fs.ReadFile(fsys, "a.txt"))
		contains(t, receive(t, progress), "files opened: 1")
	}}
	r.cfg.Firewall, r.cfg.Scanner = host, host
	check(r.server.Reload(r.cfg))
	c := r.connect(&mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
		progress <- req.Params.Message
	}})
	c.ok("read_file", `{"path": "a"}`, "[hidden:local://key]")
	params := &mcp.CallToolParams{Name: "scan"}
	params.SetProgressToken("t")
	contains(t, must(c.CallTool(t.Context(), params)).Content[0].(*mcp.TextContent).Text, `"preview":"[hidden:local://key]"`)

	r.cfg.Firewall, r.cfg.Scanner = nil, nil
	check(r.server.Reload(r.cfg))
	if tools := c.tools(); slices.Contains(tools, "read_file") || slices.Contains(tools, "scan") {
		t.Errorf("tools: %v", tools)
	}
}
