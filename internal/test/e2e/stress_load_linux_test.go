//go:build integration && stress

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tongs/tongs/internal/test/testdb"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/internal/test/testvault"
)

// A footprint is what a server holds at rest.
type footprint struct{ HeapMiB, Files, Goroutines int }

var (
	liveHeap  = regexp.MustCompile(`\d+->\d+->(\d+) MB`)
	goroutine = regexp.MustCompile(`(?m)^goroutine \d+ .*\n(?:.+\n)*?created by (\S+)`)
)

// autopsy ends a server that runs with GODEBUG=gctrace=1, as only then does it list its goroutines.
func autopsy(t *testing.T, s *session, server *os.Process, stderr *transcript, wait func()) (f footprint) {
	t.Helper()
	// Under load, what a collection finds alive includes running calls and pooled buffers. Two more empty the pools.
	collections := func() int { return strings.Count(stderr.String(), " MB goal") }
	for settled := collections() + 4; collections() < settled; {
		for range 20 {
			s.runs("services", `{}`)
		}
	}
	var heaps []int
	for _, match := range liveHeap.FindAllStringSubmatch(stderr.String(), -1) {
		n, _ := strconv.Atoi(match[1]) // they are digits
		heaps = append(heaps, n)
	}
	f.HeapMiB = slices.Min(heaps[len(heaps)-2:])
	files, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", server.Pid))
	must(t, err)
	f.Files = len(files)
	resident := memoryMiB(t, server.Pid, "VmRSS")
	must(t, server.Signal(syscall.SIGQUIT))
	wait()
	for _, match := range goroutine.FindAllStringSubmatch(stderr.String(), -1) {
		if !strings.HasPrefix(match[1], "runtime.") {
			f.Goroutines++
		}
	}
	if t.Logf("%+v, %d MiB resident", f, resident); f.Goroutines == 0 {
		t.Fatalf("no goroutine is listed in %s", stderr)
	}
	return f
}

func TestStressTenThousandCalls(t *testing.T) {
	vault := testvault.Start(t, testvault.Options{})
	binary(t, "cmd/tongs-plugin-openbao")
	path := vault.Database(t, "app", time.Hour, time.Hour)
	vault.Put(t, "team/api", map[string]any{"KEY": testsecret.New("vault")})
	site, table := serveText(t)
	config := fmt.Sprintf(`
gate.mode = "audit"
tools.sets = ["safe"]
limits.cache_seconds = 0
http.requests_per_second = 60000
services.vault = { base_url = %q, headers.X-Key = "{{vault://team/api/KEY}}" }
databases.app = { url = %q, credential = "vault://%s" }
resolvers.vault = { plugin = "openbao", address = %q, dynamic = ["database/creds/*"] }
commands.sh = { path = "/bin/sh", services = ["api"] }
`, site, vault.Postgres().URL, path, vault.Addr) + table
	// # is the call's number, so that whatever is kept for each different call grows.
	mix := []struct {
		tool, arguments string
		fails           bool
	}{
		{"api_call", apiCall("api", "GET", "/20?n=#"), false},
		{"api_call", apiCall("vault", "POST", "/item#"), false},
		{"api_call", apiCall("api", "GET", "/announced?n=#"), true},
		{"api_call", apiCall("none#", "GET", "/"), true},
		{"api_call", `{"service": "api", "path": "/20?n=#", "save_to": "saved"}`, false},
		{"db_query", `{"database": "app", "query": "SELECT #"}`, false},
		{"db_query", `{"database": "app", "query": "SELECT none#"}`, true},
		{"exec", script("echo #"), false},
		{"read_file", `{"path": "app.yaml"}`, false},
		{"write_file", `{"path": "notes", "content": "#"}`, false},
		{"grep", `{"pattern": "user|#"}`, false},
		{"scan", `{"path": "app.yaml"}`, false},
		{"web_fetch", `{"url": "` + site + `/20?n=#"}`, false},
		{"status", `{}`, false},
		{"services", `{}`, false},
	}
	load := func(t *testing.T, s *session, calls int) {
		const callers = 4
		s.runs("write_file", `{"path": "app.yaml", "content": "user: app\npassword: `+testsecret.New("yaml")+`\n"}`)
		var work sync.WaitGroup
		for first := range callers {
			work.Go(func() {
				for n := first; n < calls && !t.Failed(); n += callers {
					c := mix[n%len(mix)]
					if o := s.attempt(c.tool, strings.ReplaceAll(c.arguments, "#", fmt.Sprint(n))); o.err != nil || o.failed != c.fails {
						t.Errorf("call %d, to %s: %s", n, c.tool, o)
					}
				}
			})
		}
		work.Wait()
	}
	prepare := func(t *testing.T) *user {
		u := newUser(t)
		u.store("key")
		u.configure(config)
		u.env = append(u.env, "BAO_TOKEN="+vault.Token(t, testvault.Grant{Policy: readTeam}), "GODEBUG=gctrace=1")
		return u
	}

	for name, after := range map[string]func(t *testing.T, calls int) footprint{
		"stdio": func(t *testing.T, calls int) footprint {
			u := prepare(t)
			s := u.launch(nil).connect(nil)
			load(t, s.session, calls)
			return autopsy(t, s.session, s.process, &s.stderr, s.awaitExit)
		},
		"HTTP": func(t *testing.T, calls int) footprint {
			u := prepare(t)
			token := u.mint("ada")
			s := u.launch(nil, "--http", "127.0.0.1:0")
			testvault.Eventually(t, "the server listens", func() bool { return serving.MatchString(s.stderr.String()) })
			client := u.reach(&replica{url: serving.FindStringSubmatch(s.stderr.String())[1], transport: &http.Transport{}}, token)
			load(t, client, calls)
			return autopsy(t, client, s.process, &s.stderr, s.awaitExit)
		},
	} {
		t.Run(name, func(t *testing.T) {
			// The margins are for pools of connections, which fill as calls happen to overlap.
			if early, late := after(t, 1000), after(t, 10_000); late.HeapMiB > early.HeapMiB+1 || late.Files > early.Files+12 || late.Goroutines > early.Goroutines+24 {
				t.Errorf("after 1,000 calls: %+v; after 10,000: %+v", early, late)
			}
		})
	}
}

// numbered joins n copies of text, in each of which # is its number and $ a secret of its own.
func numbered(n int, text, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(text, "#", strconv.Itoa(i))
		if strings.Contains(text, "$") {
			parts[i] = strings.ReplaceAll(parts[i], "$", testsecret.New(strconv.Itoa(i)))
		}
	}
	return strings.Join(parts, separator)
}

func TestStressTenTimesTheInput(t *testing.T) {
	db := testdb.Start(t, testdb.Postgres, testdb.Options{})
	site, table := serveText(t)
	// Nothing is cut short, which would make any size cheap.
	config := "gate.mode = 'audit'\ntools.sets = ['all']\nlimits.output_kib = 60000\ndatabases.app.url = '{{local://app}}'\n" + table + shell
	call := func(arguments func(n int) string) func(*user, int) string {
		return func(_ *user, n int) string { return arguments(n) }
	}
	file := func(text, separator, arguments string) func(*user, int) string {
		return func(u *user, n int) string {
			writeIn(u.t, u.workspace, "file", "# first\n"+numbered(n, text, separator))
			return arguments
		}
	}
	tree := func(arguments string) func(*user, int) string {
		return func(u *user, n int) string {
			for i := range n {
				must(u.t, os.MkdirAll(filepath.Join(u.workspace, fmt.Sprint(i/20)), 0o700))
				writeIn(u.t, u.workspace, fmt.Sprintf("%d/%d.yaml", i/20, i), numbered(20, "name#: some text", "\n")+"\npassword: "+testsecret.New(fmt.Sprint(i)))
			}
			return arguments
		}
	}
	for _, c := range []struct {
		name, tool string
		usual      int
		prepare    func(u *user, n int) (arguments string)
	}{
		{"lines of a reply", "api_call", 2000, call(func(n int) string { return apiCall("api", "GET", fmt.Sprint("/", n)) })},
		{"lines of a download", "api_call", 100_000, call(func(n int) string { return fmt.Sprintf(`{"service": "api", "path": "/%d", "save_to": "saved"}`, n) })},
		{"fields of a body", "api_call", 5000, call(func(n int) string {
			return `{"service": "api", "method": "POST", "path": "/", "body": {` + numbered(n, `"k#": [#, null]`, ",") + `}}`
		})},
		{"fields of a form", "api_call", 5000, call(func(n int) string {
			return `{"service": "api", "method": "POST", "path": "/", "headers": {"Content-Type": "application/x-www-form-urlencoded"}, "body": {` + numbered(n, `"k#": [#]`, ",") + `}}`
		})},
		{"parameters of a URL", "api_call", 900, call(func(n int) string {
			return `{"service": "api", "path": "/", "query": {` + numbered(n, `"k#": #`, ",") + `}}`
		})},
		{"lines of a page", "web_fetch", 1500, call(func(n int) string { return fmt.Sprintf(`{"url": "%s/%d"}`, site, n) })},
		{"secrets printed", "exec", 10_000, call(func(n int) string {
			return script(fmt.Sprint(`yes "$A" | head -n `, n), `"env": {"A": "{{local://key}}"}`)
		})},
		{"placeholders", "exec", 10_000, call(func(n int) string { return script("wc", `"stdin": "`+numbered(n, "{{local://key}}", " ")+`"`) })},
		{"variables", "exec", 2000, call(func(n int) string { return script("true", `"env": {`+numbered(n, `"V#": "#"`, ",")+`}`) })},
		{"secrets in an env file", "exec", 200, file("TOKEN_#=$", "\n", script("env", `"env_file": "file"`))},
		{"rows", "db_query", 1000, call(func(n int) string {
			return fmt.Sprintf(`{"database": "app", "query": "SELECT n, md5(n::text), now() FROM generate_series(1, %d) n", "max_rows": %[1]d}`, n)
		})},
		{"lines of a file", "read_file", 20_000, file("line # of some text", "\n", `{"path": "file"}`)},
		{"secrets in a file", "read_file", 2000, file("password#: $", "\n", `{"path": "file"}`)},
		{"secrets in a line", "read_file", 2000, file(`"password#": "$"`, ", ", `{"path": "file"}`)},
		{"secrets in an edited file", "edit_file", 2000, file("password#: $", "\n", `{"path": "file", "old": "first", "new": "changed"}`)},
		{"lines written", "write_file", 10_000, call(func(n int) string {
			return `{"path": "file", "content": "` + numbered(n, "line # of some text", `\n`) + `"}`
		})},
		{"findings in a file", "scan", 2000, file("password#: $", "\n", `{}`)},
		{"findings in a line", "scan", 2000, file(`"password#": "$"`, ", ", `{}`)},
		{"files scanned", "scan", 300, tree(`{"ignore_rules": true}`)},
		{"files searched", "grep", 300, tree(`{"pattern": "name1:"}`)},
		{"files listed", "glob", 500, tree(`{"pattern": "**/*.yaml"}`)},
		{"files around a script", "bash", 300, tree(`{"command": "cat */*"}`)},
		{"stored secrets", "status", 50, func(u *user, n int) string {
			writeIn(u.t, u.workspace, ".env", numbered(n, "TOKEN_#=$", "\n"))
			u.tongs("", "secret", "import", ".env")
			return `{}`
		}},
		{"services", "services", 200, func(u *user, n int) string {
			u.configure(config + numbered(n, "[services.s#]\nbase_url = '"+site+"'\nheaders.X-Key = '{{local://key}}'", "\n"))
			return `{}`
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			cost := func(n int) time.Duration {
				u := newUser(t)
				u.store("key")
				u.tongs(db.AdminURL, "secret", "set", "app")
				u.configure(config)
				s := u.launch(nil).connect(nil)
				defer s.end()
				s.runs("exec", script("true")) // what is set up once is not counted
				began := processorTime(t, s.process.Pid)
				if o := s.begin(c.tool, c.prepare(u, n))(); !o.ok() || strings.Contains(o.text, `"truncated":true`) {
					t.Fatal(o)
				}
				return processorTime(t, s.process.Pid) - began
			}
			usual, tenfold := min(cost(c.usual), cost(c.usual)), min(cost(10*c.usual), cost(10*c.usual))
			ratio := float64(tenfold) / float64(usual)
			// A cost that grows with the square gives up to 100.
			if t.Logf("%d: %v; ten times that: %v, %.1f times as much", c.usual, usual.Round(time.Millisecond), tenfold.Round(time.Millisecond), ratio); ratio > 20 {
				t.Error("the cost grows faster than the input")
			}
		})
	}
}
