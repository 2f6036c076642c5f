//go:build integration

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tongs/tongs/internal/test/testdb"
	"github.com/tongs/tongs/internal/test/testvault"
)

type storedDBResult struct {
	Rows      []json.RawMessage
	Truncated bool
}

// withStoredDB starts a database, and a server that knows it as app.
func withStoredDB(t *testing.T, engine testdb.Engine) (*testdb.Server, *session) {
	u, server := newUser(t), testdb.Start(t, engine, testdb.Options{TLS: true})
	u.secrets["admin"] = server.AdminPassword
	u.tongs(server.AdminURL+"\r\n", "database", "add", "app", "--write", "--ca-file", server.CAFile)
	return server, u.serveApproving()
}

func TestAStoredDatabaseSurvivesARestart(t *testing.T) {
	for engine, c := range map[testdb.Engine]struct{ change, query, want string }{
		testdb.Postgres: {"CREATE TABLE t (n int)", "SELECT $1::int8 FROM (SELECT count(*) FROM t) c", `["9007199254740993"]`},
		testdb.MariaDB:  {"CREATE TABLE t (n int)", "SELECT ? FROM (SELECT count(*) FROM t) c", `["9007199254740993"]`},
		testdb.Redis:    {"SET t 1", "ECHO", `["9007199254740993"]`},
	} {
		t.Run(string(engine), func(t *testing.T) {
			server, s := withStoredDB(t, engine)
			if text, failed := s.call("db_query", fmt.Sprintf(`{"database": "app", "query": %q}`, c.change)); !failed {
				t.Errorf("a read made a change: %s", text)
			}
			result[storedDBResult](s, "db_query", fmt.Sprintf(`{"database": "app", "query": %q, "write": true}`, c.change))
			server.Stop()
			arguments := fmt.Sprintf(`{"database": "app", "query": %q, "params": [9007199254740993]}`, c.query)
			if text, failed := s.call("db_query", arguments); !failed || !strings.Contains(text, "connection refused") {
				t.Errorf("with the database down: %s", text)
			}
			server.Restart(t)
			if got := result[storedDBResult](s, "db_query", arguments); string(got.Rows[0]) != c.want {
				t.Errorf("got %s", got.Rows)
			}
		})
	}
}

func TestAddWarnsOfASuperuser(t *testing.T) {
	for engine, create := range map[testdb.Engine]string{
		testdb.Postgres: "CREATE ROLE reader LOGIN PASSWORD '%s'",
		testdb.MariaDB:  "GRANT SELECT ON *.* TO reader IDENTIFIED BY '%s'",
	} {
		u, server := newUser(t), testdb.Start(t, engine, testdb.Options{})
		server.Exec(t, fmt.Sprintf(create, u.secret("reader")))
		for name, url := range map[string]string{"admin": server.AdminURL, "reader": server.URLFor("reader", u.secrets["reader"])} {
			u.tongs(url, "secret", "set", name)
			if said := u.agrees("database", "add", name); strings.Contains(said, "superuser") != (name == "admin") {
				t.Errorf("%s, %s: %s", engine, name, said)
			}
		}
	}
}

func TestAReloadClosesDatabaseConnections(t *testing.T) {
	u, server := newUser(t), testdb.Start(t, testdb.Postgres, testdb.Options{})
	password := u.secret("reader")
	server.Exec(t, "CREATE ROLE reader LOGIN PASSWORD '"+password+"'")
	u.tongs(server.URLFor("reader", password), "database", "add", "app")
	s := u.serve()
	result[storedDBResult](s, "db_query", fmt.Sprintf(`{"database": "app", "query": "SELECT '%s'"}`, password))
	if n := server.Connections(t, "reader"); n != 1 {
		t.Fatalf("%d connections are open", n)
	}
	u.tongs("", "database", "rm", "app")
	for deadline := time.Now().Add(10 * time.Second); server.Connections(t, "reader") > 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the connection outlasts its database")
		}
	}
}

func TestAMillionRowsStayUnder64MiB(t *testing.T) {
	for engine, c := range map[testdb.Engine]struct{ fill, query string }{
		testdb.Postgres: {"CREATE TABLE t AS SELECT repeat('a ', 50) FROM generate_series(1, 1000000)", "SELECT * FROM t"},
		testdb.MariaDB:  {"CREATE VIEW t AS SELECT repeat('a ', 50) FROM seq_1_to_1000000", "SELECT * FROM t"},
		testdb.Redis:    {`EVAL "for i = 1, 1e6 do redis.call('RPUSH', 't', string.rep('a ', 50)) end" 0`, "LRANGE t 0 -1"},
	} {
		t.Run(string(engine), func(t *testing.T) {
			_, s := withStoredDB(t, engine)
			result[storedDBResult](s, "db_query", fmt.Sprintf(`{"database": "app", "query": %q, "write": true}`, c.fill))
			for _, write := range []bool{false, true} { // a write is read to its end
				got := result[storedDBResult](s, "db_query", fmt.Sprintf(`{"database": "app", "query": %q, "max_rows": 10000, "write": %t}`, c.query, write))
				if !got.Truncated || len(got.Rows) < 500 {
					t.Errorf("got %d rows, truncated %t", len(got.Rows), got.Truncated)
				}
			}
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Pid))
			must(t, err)
			_, peak, _ := strings.Cut(string(status), "VmHWM:")
			var kib int
			_, err = fmt.Sscan(peak, &kib)
			must(t, err)
			if t.Logf("peak: %d MiB", kib>>10); kib >= 64<<10 {
				t.Error("that is too much")
			}
		})
	}
}

func TestOneCallIsOneTransaction(t *testing.T) {
	server, s := withStoredDB(t, testdb.Postgres)
	server.Exec(t, "CREATE TABLE t AS SELECT 1 AS n")
	for arguments, want := range map[string]string{
		`"query": "BEGIN"`: "one call", `"query": "ROLLBACK"`: "earlier writes stand",
		`"query": "DELETE FROM t", "then": [{"query": "SELECT 1/0"}]`: "nothing was committed",
	} {
		if text, failed := s.call("db_query", `{"database": "app", "write": true, `+arguments+`}`); !failed || !strings.Contains(text, want) {
			t.Errorf("%s: %s", arguments, text)
		}
	}
	text, failed := s.call("db_query", `{"database": "app", "write": true, "query": "UPDATE t SET n = n + $1", "params": [1],
		"then": [{"query": "SELECT n * $1 FROM t", "params": [21]}]}`)
	if failed || !strings.Contains(text, "[[42]]") || server.Exec(t, "SELECT n FROM t")[0] != "2" {
		t.Errorf("got %s", text)
	}
}

func TestTeamClientsShareADatabasesConnections(t *testing.T) {
	u, server := newUser(t), testdb.Start(t, testdb.Postgres, testdb.Options{})
	password := u.secret("reader")
	server.Exec(t, "CREATE ROLE reader LOGIN PASSWORD '"+password+"'")
	u.tongs(server.URLFor("reader", password), "database", "add", "app")
	var tokens []string
	for i := range 13 {
		tokens = append(tokens, u.mint(fmt.Sprint("client", i)))
	}
	team := u.serveTeam()
	for _, token := range tokens {
		wantMatch(t, team.post(token, toolCall("db_query", `{"database": "app", "query": "SELECT 6 * 7"}`)), `\[\[42\]\]`)
	}
	testvault.Eventually(t, "ten connections are left", func() bool { return server.Connections(t, "reader") == 10 })
}
