//go:build integration && stress

package e2e

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tongs/tongs/internal/test/testdb"
	"github.com/tongs/tongs/internal/test/testvault"
)

// hang lets requests through, but no answer. The channel is closed once one is held back.
func (v *valve) hang() <-chan struct{} {
	v.mu.Lock()
	defer v.mu.Unlock()
	reached := make(chan struct{})
	v.stall = &stall{sync.OnceFunc(func() { close(reached) }), make(chan struct{})}
	return reached
}

// dieAfter lets some answers pass, and breaks every connection at the next. New ones work.
func (v *valve) dieAfter(answers int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.fuse = answers + 1
}

// recovers waits for a call to work again.
func (s *subject) recovers(tool, arguments string) {
	s.t.Helper()
	testvault.Eventually(s.t, tool+" works again", func() bool { return s.attempt(tool, arguments).ok() })
}

// In each case the vault has made a lease, of which the server never hears.
func TestStressAVaultOrPluginFailsMidCall(t *testing.T) {
	t.Parallel()
	vault := testvault.Start(t, testvault.Options{})
	binary(t, "cmd/tongs-plugin-openbao")
	for name, c := range map[string]struct {
		fail func(v *valve, plugin int) error
		want string
	}{
		"vault dies":     {func(v *valve, _ int) error { v.die(); return nil }, `reach|within|time`},
		"vault hangs":    {func(*valve, int) error { return nil }, `within|time`},
		"plugin dies":    {func(_ *valve, plugin int) error { return syscall.Kill(plugin, syscall.SIGKILL) }, `plugin`},
		"plugin freezes": {func(_ *valve, plugin int) error { return syscall.Kill(plugin, syscall.SIGSTOP) }, `within|time`},
	} {
		path := vault.Database(t, strings.ReplaceAll(name, " ", "-"), 5*time.Second, time.Hour)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, front := newUser(t), newValve(t, strings.TrimPrefix(vault.Addr, "http://"))
			u.secrets["token"] = vault.Token(t, testvault.Grant{Policy: readTeam})
			u.env = append(u.env, "BAO_TOKEN="+u.secrets["token"])
			u.store("key")
			var reached ledger
			table := serveLedger(t, &reached)
			u.configure(table + strings.NewReplacer("services.api", "services.leased", "local://key", "vault://"+path+"#password").Replace(table) +
				fmt.Sprintf("[resolvers.vault]\nplugin = 'openbao'\naddress = 'http://%s'\ndynamic = ['database/creds/*']\ntimeout_seconds = 3\n", front.addr))
			s := u.launch(nil).connect(choosing("once").client())
			s.recovers("api_call", apiCall("leased", "GET", "/before"))
			testvault.Eventually(t, "that lease is revoked", func() bool { return recorded(t, u.tongsHome())["revoke: ok"] > 0 })
			plugins := descendants(s.process.Pid)

			held := front.hang()
			call := s.begin("api_call", apiCall("leased", "GET", "/during"))
			awaitSignal(t, "the vault answers", held)
			must(t, c.fail(front, plugins[0].pid))
			s.runs("api_call", apiCall("api", "GET", "/unharmed"))
			if wantFailure(t, call(), c.want); reached.counts()["/during"] > 0 {
				t.Error("the service was called without its credential")
			}

			front.mend()
			s.recovers("api_call", apiCall("leased", "GET", "/after"))
			plugins = append(plugins, descendants(s.process.Pid)...)
			s.end()
			awaitEnd(t, plugins)
			testvault.Eventually(t, "no lease is left", func() bool { return vault.Leases(t, path) == 0 })
			u.wantEveryCallEnded()
			u.wantTidy()
		})
	}
}

// The answer to a write is lost, so the server must neither claim it, nor repeat it.
func TestStressADatabaseFailsMidCall(t *testing.T) {
	t.Parallel()
	for _, engine := range testdb.Engines {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			u, db := newUser(t), testdb.Start(t, engine, testdb.Options{})
			write, count := "INCR visits", "GET visits"
			if engine != testdb.Redis {
				db.Exec(t, "CREATE TABLE visits (n int)")
				write, count = "INSERT INTO visits VALUES (1)", "SELECT count(*) FROM visits"
			}
			front := newValve(t, db.Addr)
			u.secrets["admin"] = db.AdminPassword
			u.tongs(strings.Replace(db.AdminURL, db.Addr, front.addr, 1), "secret", "set", "app")
			u.configure("db.timeout_seconds = 2\ndatabases.app = { url = '{{local://app}}', write_credential = 'local://app' }\ngate.mode = 'audit'\n")
			s := u.launch(nil).connect(nil)
			writing, reading := fmt.Sprintf(`{"database": "app", "query": %q, "write": true}`, write), fmt.Sprintf(`{"database": "app", "query": %q}`, count)
			visits := func() (n int) {
				_, _ = fmt.Sscan(db.Exec(t, count)[0], &n) // Redis starts with none
				return n
			}

			// The connection breaks at each of a write's answers in turn.
			doubted := false
			for answers := range 10 {
				s.recovers("db_query", writing)
				before := visits()
				front.dieAfter(answers)
				o := s.attempt("db_query", writing)
				front.mend()
				made := visits() - before
				doubt := strings.Contains(o.text, "may or may not")
				if doubted = doubted || doubt && made == 1; o.err != nil || made > 1 || !doubt && o.ok() != (made == 1) {
					t.Errorf("after %d answers, %d writes were made: %s", answers, made, o)
				}
			}
			if !doubted {
				t.Error("no write lost its last answer")
			}

			s.recovers("db_query", reading)
			front.hang()
			calls := []func() outcome{s.begin("db_query", reading), s.begin("db_query", writing)}
			s.runs("status", `{}`)
			for _, call := range calls {
				wantFailure(t, call(), "stopped after 2s")
			}
			front.mend()
			s.recovers("db_query", reading)

			// Nor does a database that hangs keep the server from ending.
			held := front.hang()
			s.begin("db_query", reading)
			awaitSignal(t, "the database answers", held)
			s.end()
			u.wantEveryCallEnded()
			u.wantTidy()
		})
	}
}
