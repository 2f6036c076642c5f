//go:build integration

package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tongs/tongs/internal/test/testvault"
)

// A busyUser has three calls that never end: a command with children and a secret file,
// a download, and a query under a lease.
type busyUser struct {
	*user
	vault *testvault.Server
	path  string // of the lease
	calls [][2]string
}

func newBusyUser(t *testing.T, vault *testvault.Server, path string) busyUser {
	u := busyUser{user: newUser(t), vault: vault, path: path}
	u.store("key")
	u.secrets["token"] = vault.Token(t, testvault.Grant{Policy: readTeam})
	u.env = append(u.env, "BAO_TOKEN="+u.secrets["token"])
	api := serveLoopback(t, func(w http.ResponseWriter, r *http.Request) {
		if fmt.Fprint(w, strings.Repeat("and so on ", 10_000)); r.URL.Path == "/endless" {
			<-r.Context().Done()
		}
	})
	u.configure(fmt.Sprintf(`
gate.mode = "audit"
db.timeout_seconds = 600
limits.api_timeout_seconds = 600
services.api = { base_url = %q, headers.X-Key = "{{local://key}}" }
databases.app = { url = %q, credential = "vault://%s" }
resolvers.vault = { plugin = "openbao", address = %q, dynamic = ["database/creds/*"] }
`, api, vault.Postgres().URL, path, vault.Addr) + shell)
	u.calls = [][2]string{
		{"exec", script(`trap "" HUP PIPE; (sleep 100; true) | sleep 100`, `"files": {"F": "{{local://key}}"}`)},
		{"api_call", `{"service": "api", "path": "/endless", "save_to": "saved"}`},
		{"db_query", fmt.Sprintf(`{"database": "app", "query": "SELECT pg_sleep(100) -- %s"}`, path)},
	}
	return u
}

func (u busyUser) isQuerying() bool {
	return len(u.vault.Postgres().Exec(u.t, "SELECT pid FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'SELECT pg_sleep%"+u.path+"'")) > 0
}

// awaitWork returns the server's descendants once all the calls are under way.
func (u busyUser) awaitWork(server int) (tasks []task) {
	u.t.Helper()
	testvault.Eventually(u.t, "the calls are under way", func() bool {
		tasks = descendants(server)
		return strings.Count(fmt.Sprint(tasks), "(sleep)") == 2 && u.isQuerying() && halfWritten(u.workspace) != nil
	})
	return tasks
}

const handshake = `{"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "stress", "version": "1"}}}
{"jsonrpc": "2.0", "method": "notifications/initialized"}
`

// send makes calls that ask for progress, and reads no answer.
func (s *subject) send(firstID int, calls ...[2]string) {
	for i, c := range calls {
		_, err := fmt.Fprintf(s.stdin, `{"jsonrpc": "2.0", "id": %d, "method": "tools/call", "params": {"_meta": {"progressToken": %[1]d}, "name": %q, "arguments": %s}}`+"\n", firstID+i, c[0], c[1])
		must(s.t, err)
	}
}

// clog has the server write more than its pipe holds.
func (s *subject) clog(u busyUser) {
	large := [2]string{"api_call", apiCall("api", "GET", "/large")}
	s.send(100, large, large)
	testvault.Eventually(s.t, "the answers are ready", func() bool { return recorded(s.t, u.tongsHome())["api GET /large: ok"] == 2 })
	time.Sleep(1100 * time.Millisecond) // for each call's progress to queue behind them
}

func TestStressAClientVanishesMidCall(t *testing.T) {
	t.Parallel()
	vault := testvault.Start(t, testvault.Options{})
	binary(t, "cmd/tongs-plugin-openbao")
	for name, vanish := range map[string]func(*subject, busyUser){
		"dies":                  func(s *subject, _ busyUser) { s.replies.Close(); s.stdin.Close() },
		"closes one pipe":       func(s *subject, _ busyUser) { s.replies.Close() },
		"stalls and leaves":     func(s *subject, u busyUser) { s.clog(u); s.stdin.Close() },
		"stalls and terminates": func(s *subject, u busyUser) { s.clog(u); must(s.t, s.process.Signal(syscall.SIGTERM)) },
	} {
		path := vault.Database(t, strings.ReplaceAll(name, " ", "-"), time.Hour, time.Hour)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newBusyUser(t, vault, path)
			s := u.launch(nil)
			_, _ = io.WriteString(s.stdin, handshake) // send reports a failure
			s.send(1, u.calls...)
			tasks := u.awaitWork(s.process.Pid)

			vanish(s, u)
			s.awaitExit()
			awaitEnd(t, tasks)
			testvault.Eventually(t, "the query ends", func() bool { return !u.isQuerying() })
			if n := vault.Leases(t, path); n > 0 {
				t.Errorf("%d leases are left\n%s", n, &s.stderr)
			}
			u.wantEveryCallEnded()
			u.wantTidy()
		})
	}

	overHTTP := vault.Database(t, "http", time.Hour, time.Hour)
	t.Run("over HTTP", func(t *testing.T) {
		t.Parallel()
		u := newBusyUser(t, vault, overHTTP)
		u.calls[0][1] = script(`(sleep 100; true) | sleep 100`) // it may hold no real value
		server, token := u.serveTeam("--workspace", u.workspace), u.mint("ada")
		ctx, vanish := context.WithCancel(t.Context())
		defer vanish()
		for _, c := range u.calls {
			req, err := http.NewRequestWithContext(ctx, http.MethodPost, server.url, strings.NewReader(toolCall(c[0], c[1])))
			must(t, err)
			req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
			go func() { replyText((&http.Client{Transport: bearer{server.transport, token, &u.heard}}).Do(req)) }()
		}
		u.awaitWork(server.cmd.Process.Pid)

		vanish()
		testvault.Eventually(t, "only the plugin is left", func() bool {
			return len(descendants(server.cmd.Process.Pid)) == 1 && !u.isQuerying() && leftovers(u.workspace) == nil
		})
		must(t, server.end(syscall.SIGTERM))
		u.wantEveryCallEnded()
		if n := vault.Leases(t, overHTTP); n > 0 {
			t.Errorf("%d leases are left", n)
		}
	})

	shortLived := vault.Database(t, "killed", 5*time.Second, time.Hour)
	t.Run("kills the server", func(t *testing.T) {
		t.Parallel()
		u := newBusyUser(t, vault, shortLived)
		// Only its time-out ends a query that nobody cancels.
		u.configure(strings.Replace(readText(t, filepath.Join(u.tongsHome(), "config.toml")), "db.timeout_seconds = 600", "db.timeout_seconds = 10", 1))
		s := u.launch(nil).connect(nil)
		for _, c := range u.calls {
			s.begin(c[0], c[1])
		}
		tasks := u.awaitWork(s.process.Pid)

		s.kill()
		awaitEnd(t, tasks)
		testvault.Eventually(t, "the lease expires", func() bool { return vault.Leases(t, shortLived) == 0 })
		testvault.Eventually(t, "the query ends", func() bool { return !u.isQuerying() })
		if _, err := os.Stat(filepath.Join(u.workspace, "saved")); err == nil {
			t.Error("half a download was saved")
		}
		u.tongs("", "call", "api_call", `{"service": "api", "path": "/", "save_to": "saved"}`)
		if left := leftovers(u.home, u.workspace); left != nil {
			t.Errorf("left behind: %q", left)
		}
	})
}
