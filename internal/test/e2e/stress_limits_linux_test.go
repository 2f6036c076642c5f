//go:build integration && stress

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/internal/test/testdb"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/internal/test/testvault"
)

// capped lets a program have 256 MiB, of which Go reserves about half at once.
var capped = []string{"prlimit", fmt.Sprint("--data=", 256<<20)}

// quickly is the processor time that a refusal may take.
const quickly = time.Second

// endless repeats a byte.
type endless byte

func (b endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(b)
	}
	return len(p), nil
}

// newLimitedUser has the default limits, and things that pass each of them.
func newLimitedUser(t *testing.T) (u *user, site string) {
	u = newUser(t)
	u.store("key")
	binary(t, "cmd/tongs-plugin-openbao")
	vault := testvault.Start(t, testvault.Options{})
	vault.Database(t, "app", time.Hour, time.Hour)
	vault.Put(t, "team/large", map[string]any{"KEY": slices.Repeat([]string{strings.Repeat("text ", 20_000)}, 11)}) // the vault takes no string so long
	u.env = append(u.env, "BAO_TOKEN="+vault.Token(t, testvault.Grant{Policy: readTeam}))
	u.tongs(testdb.Start(t, testdb.MariaDB, testdb.Options{}).AdminURL, "secret", "set", "mysql")
	redis := testdb.Start(t, testdb.Redis, testdb.Options{})
	redis.Exec(t, "SETRANGE large 400000000 x")
	u.tongs(redis.AdminURL, "secret", "set", "redis")
	site, table := serveText(t)
	u.configure(fmt.Sprintf(`
gate.mode = "audit"
tools.sets = ["all"]
databases.postgres = { url = %q, credential = "vault://database/creds/app" }
databases.mysql.url = "{{local://mysql}}"
databases.redis.url = "{{local://redis}}"
resolvers.vault = { plugin = "openbao", address = %q, dynamic = ["database/creds/*"] }
commands.sh = { path = "/bin/sh", secrets = ["local://key", "local://long", "vault://team/**"] }
`, vault.Postgres().URL, vault.Addr) + table)
	u.tongs(testsecret.From("long", testsecret.Alnum, 10_000), "secret", "set", "long")
	return u, site
}

// sparse makes a file of text and then zeros, which takes no room.
func sparse(t *testing.T, dir, name string, size int64) {
	t.Helper()
	writeIn(t, dir, name, strings.Repeat("A=text\n", 10_000))
	must(t, os.Truncate(filepath.Join(dir, name), size))
	t.Cleanup(func() { must(t, os.Remove(filepath.Join(dir, name))) }) // the search for leaks would read it
}

func TestStressEachLimitOfATool(t *testing.T) {
	u, site := newLimitedUser(t)
	sparse(t, u.workspace, "huge", 1<<40)
	sparse(t, u.workspace, "over", 64<<20+1)
	writeIn(t, u.workspace, "lines", strings.Repeat("some text\n", 100_000))
	query := func(database, text string, rows int) string {
		return fmt.Sprintf(`{"database": %q, "query": %q, "max_rows": %d}`, database, text, rows)
	}
	const cut = `"truncated":true`
	for _, c := range []struct {
		name, tool, arguments, want string
		// A stream has to be read to its limit, at this cost.
		streams time.Duration
	}{
		{name: "an endless reply", tool: "api_call", arguments: apiCall("api", "GET", "/-1"), want: cut},
		{name: "an endless page", tool: "web_fetch", arguments: `{"url": "` + site + `/-1"}`, want: `8 MiB`},
		{name: "a download of 1 TiB", tool: "api_call", arguments: `{"service": "api", "path": "/announced", "save_to": "saved"}`, want: `larger than 1073741824`},
		{name: "an endless download", tool: "api_call", arguments: `{"service": "api", "path": "/-1", "save_to": "saved"}`, want: `larger than 1073741824`, streams: time.Minute},
		{name: "output of 500 MB", tool: "exec", arguments: script(`yes some text | head -c 500000000`), want: cut, streams: time.Minute},
		{name: "a line of 500 MB", tool: "exec", arguments: script(`head -c 500000000 /dev/zero | tr '\0' a >&2`), want: cut, streams: time.Minute},
		{name: "arguments over 4 MiB", tool: "exec", arguments: script("true", `"stdin": "`+strings.Repeat("a", 4<<20)+`"`), want: `limit of 4194304`},
		{name: "arguments that expand to 500 MB", tool: "exec", arguments: script("true", `"stdin": "`+strings.Repeat("{{local://long}}", 50_000)+`"`), want: `16 MiB`},
		{name: "deep arguments", tool: "api_call", arguments: `{"service": "api", "path": "/", "body": ` + strings.Repeat("[", 900) + strings.Repeat("]", 900) + `}`, want: `"status":200`},
		{name: "a time-out over 30 min", tool: "exec", arguments: script("true", `"timeout_seconds": 1801`), want: `30m|1800`},
		{name: "an env file of 1 TiB", tool: "exec", arguments: script("true", `"env_file": "huge"`), want: `4 MiB`},
		{name: "a secret over 1 MiB", tool: "exec", arguments: script("true", `"stdin": "{{vault://team/large/KEY}}"`), want: `1 MiB|1048576`},
		{name: "a billion rows", tool: "db_query", arguments: query("postgres", "SELECT generate_series(1, 1000000000)", 0), want: `\[100\]\],.*` + cut},
		{name: "over 10,000 rows", tool: "db_query", arguments: query("postgres", "SELECT 1", 10_001), want: `1 to 10000`},
		{name: "a PostgreSQL row of 400 MB", tool: "db_query", arguments: query("postgres", "SELECT repeat('a', 400000000)", 1), want: `8 MiB`},
		{name: "a MariaDB row of 50 MB", tool: "db_query", arguments: query("mysql", "SELECT "+strings.Repeat("repeat('a', 10000000), ", 5)+"1", 1), want: `8 MiB`},
		{name: "a Redis value of 400 MB", tool: "db_query", arguments: query("redis", "GET large", 1), want: `8 MiB`},
		{name: "a long file", tool: "read_file", arguments: `{"path": "lines"}`, want: cut},
		{name: "a file over 64 MiB", tool: "read_file", arguments: `{"path": "over"}`, want: `64 MiB|67108864`},
		{name: "a file of 1 TiB", tool: "read_file", arguments: `{"path": "huge"}`, want: `64 MiB|67108864`},
		{name: "an edit of that", tool: "edit_file", arguments: `{"path": "huge", "old": "a", "new": "b"}`, want: `64 MiB|67108864`},
		{name: "a search of that", tool: "grep", arguments: `{"pattern": "text"}`, want: cut},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := u.as(t).launch(capped).connect(nil)
			began := processorTime(t, s.process.Pid)
			o := s.begin(c.tool, c.arguments)()
			if o.err != nil {
				s.awaitExit()
				t.Fatalf("%v\n%.500s", o.err, &s.stderr)
			}
			used := processorTime(t, s.process.Pid) - began
			t.Logf("%v, %d MiB", used.Round(time.Millisecond), memoryMiB(t, s.process.Pid, "VmHWM"))
			if wantMatch(t, o.text, c.want); used > max(quickly, c.streams) || len(o.text) > 2*64<<10 {
				t.Errorf("%d bytes came after %v", len(o.text), used)
			}
			s.runs("status", `{}`)
			s.end()
		})
	}
	u.wantTidy()
}

// as returns the same user for a subtest.
func (u *user) as(t *testing.T) *user {
	return &user{t: t, home: u.home, workspace: u.workspace, env: u.env}
}

func TestStressEachLimitOfACommand(t *testing.T) {
	u := newUser(t)
	sparse(t, u.workspace, "huge", 1<<40)
	run := func(want string, args ...string) {
		t.Helper()
		cmd := u.command(capped[0], append([]string{capped[1], binary(t, "cmd/tongs")}, args...)...)
		cmd.Stdin = io.MultiReader(strings.NewReader(`{"a": "`), endless('a'))
		out, err := cmd.CombinedOutput()
		used := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		t.Logf("%q: %v, %d MiB", args, used.Round(time.Millisecond), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10)
		if wantMatch(t, string(out), `^tongs.*(`+want+`).*\n$`); err == nil || used > quickly {
			t.Errorf("tongs %q: %v after %v", args, err, used)
		}
	}
	run(`1 MiB`, "secret", "set", "key")
	run(`1 MiB`, "service", "add", "github")
	run(`1 MiB`, "database", "add", "app")
	run(`MiB`, "secret", "import", "huge")
	run(`MiB`, "run", "--env-file", "huge", "--", "true")
	run(`arguments_kib`, "call", "exec", "-")
	run(`maximum line length`, "serve")
	run(`64 MiB`, "hook", "claude")
	u.configure("")
	sparse(t, u.tongsHome(), "config.toml", 1<<40)
	run(`4 MiB`, "serve")
}

func TestStressAnEndlessRequestOverHTTP(t *testing.T) {
	u := newUser(t)
	server := startReplica(t, u.command(capped[0], capped[1], binary(t, "cmd/tongs"), "serve", "--http", "127.0.0.1:0"))
	token := u.mint("ada")
	req, err := http.NewRequest(http.MethodPost, server.url, endless(' '))
	must(t, err)
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	// The server may hang up before the client has read why.
	wantMatch(t, replyText((&http.Client{Transport: bearer{server.transport, token, &u.heard}}).Do(req)), `^413 |reset by peer|broken pipe|closed network`)
	wantMatch(t, server.post(token, toolCall("status", `{}`)), `^200 `)
	if used := processorTime(t, server.cmd.Process.Pid); used > quickly {
		t.Errorf("that took %v", used)
	}
}

// The calls run side by side, so this takes the two minutes of the longest.
func TestStressEachLimitOfTime(t *testing.T) {
	t.Parallel()
	u, site := newLimitedUser(t)
	s := u.launch(capped).connect(nil)
	began := time.Now()
	var commands []func() outcome
	for range 16 {
		commands = append(commands, s.begin("exec", script("exec sleep 600")))
	}
	query, fetch, call := s.begin("db_query", `{"database": "postgres", "query": "SELECT pg_sleep(600)"}`),
		s.begin("web_fetch", `{"url": "`+site+`/silent"}`), s.begin("api_call", apiCall("api", "GET", "/silent"))
	var tasks []task
	testvault.Eventually(t, "16 commands run", func() bool {
		tasks = descendants(s.process.Pid)
		return strings.Count(fmt.Sprint(tasks), "(sleep)") == 16
	})
	wantFailure(t, s.attempt("exec", script("true")), `16`)

	ends := func(await func() outcome, limit time.Duration, want string) {
		t.Helper()
		if wantMatch(t, await().text, want); time.Since(began) < limit || time.Since(began) > limit+20*time.Second {
			t.Errorf("%s came after %v", want, time.Since(began))
		}
	}
	ends(query, 30*time.Second, `after 30s`)
	ends(fetch, 30*time.Second, `30`)
	ends(call, time.Minute, `1m0s`)
	for _, command := range commands {
		ends(command, 2*time.Minute, `"timed_out":true`)
	}
	s.runs("exec", script("true"))
	s.end()
	awaitEnd(t, tasks)
}

func TestStressTheLogRotatesAt100MB(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	dir, events := filepath.Join(u.tongsHome(), "audit"), 6100 // of 16,300 bytes, which nearly fill it
	log, err := audit.Open(dir, audit.Options{MaxFileSize: 1 << 30})
	must(t, err)
	for range events {
		must(t, log.Record(audit.Event{Time: time.Now(), Tool: "exec", Outcome: audit.OK, Target: strings.Repeat("x", 16_000)}))
	}
	must(t, log.Close())
	s := u.launch(capped).connect(nil)
	rotated := filepath.Join(dir, "access-000001.jsonl")
	info, err := os.Stat(rotated)
	for ; err != nil && events < 10_000; events++ {
		s.attempt("api_call", apiCall("none", "GET", longPath("")))
		info, err = os.Stat(rotated)
	}
	s.end()
	if must(t, err); info.Size() > 100e6 || info.Size() < 99e6 {
		t.Errorf("it was rotated at %d bytes", info.Size())
	}
	wantIn(t, u.run("", capped[0], capped[1], binary(t, "cmd/tongs"), "audit", "verify"), fmt.Sprintf("intact. Events: %d.", events))
}
