//go:build integration

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tongs/tongs/internal/test/testdb"
	"github.com/tongs/tongs/internal/test/testvault"
)

// A leasedUser has set a database up as the docs say, and uses what the command printed.
type leasedUser struct {
	*user
	db   *testdb.Server
	tap  *vaultTap
	load string // the arguments of a query that gives "hello"
	save string // of one that writes, less the closing brace
}

// A vaultTap stands before the vault, as only there can a test see the leased passwords.
type vaultTap struct {
	mu       sync.Mutex
	logins   []leasedLogin
	renewals int
}

type leasedLogin struct{ Username, Password string }

func (tap *vaultTap) note(answer *http.Response) error {
	body, err := io.ReadAll(answer.Body)
	answer.Body = io.NopCloser(bytes.NewReader(body))
	if err != nil || answer.StatusCode != http.StatusOK {
		return err
	}
	tap.mu.Lock()
	defer tap.mu.Unlock()
	switch path := answer.Request.URL.Path; {
	case path == "/v1/sys/leases/renew":
		tap.renewals++
	case strings.Contains(path, "/creds/"):
		var leased struct{ Data leasedLogin }
		err = json.Unmarshal(body, &leased)
		tap.logins = append(tap.logins, leased.Data)
	}
	return err
}

func (tap *vaultTap) seen() (logins []leasedLogin, renewals int) {
	tap.mu.Lock()
	defer tap.mu.Unlock()
	return slices.Clone(tap.logins), tap.renewals
}

func eachLeasedDatabase(t *testing.T, flags []string, test func(*testing.T, leasedUser)) {
	t.Parallel()
	for _, engine := range testdb.Engines {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			test(t, newLeasedUser(t, engine, flags))
		})
	}
}

func newLeasedUser(t *testing.T, engine testdb.Engine, flags []string) leasedUser {
	u := leasedUser{user: newUser(t), db: testdb.Start(t, engine, testdb.Options{TLS: true}), tap: new(vaultTap)}
	if engine == testdb.Redis {
		u.db.Exec(t, "SET greeting hello")
		u.load, u.save = `{"database": "app", "query": "GET greeting"}`, `{"database": "app", "query": "INCR visits"`
	} else {
		u.db.Exec(t, "CREATE TABLE greetings AS SELECT 'hello' AS word", "CREATE TABLE visits (n int)")
		u.load, u.save = `{"database": "app", "query": "SELECT word FROM greetings"}`, `{"database": "app", "query": "INSERT INTO visits VALUES (1)"`
	}
	vault := testvault.Start(t, testvault.Options{})
	address, err := url.Parse(vault.Addr)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.ModifyResponse = u.tap.note
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)

	own := u.env
	u.secrets["admin"], u.secrets["operator"] = u.db.AdminPassword, vault.Root.Token()
	u.env = slices.Concat(own, []string{"BAO_ADDR=" + front.URL, "BAO_TOKEN=" + vault.Root.Token()})
	out := u.run(u.db.AdminPassword+"\n", binary(t, "cmd/tongs-plugin-openbao"), append([]string{
		"setup-database", "app", "--url", u.db.URL, "--admin-user", u.db.AdminUser, "--ca-file", u.db.CAFile,
	}, flags...)...)
	_, advice, _ := strings.Cut(out, "\n\n")
	policy, config, _ := strings.Cut(advice, "# Add to config.toml")
	u.configure("#" + config)
	u.secrets["token"] = vault.Token(t, testvault.Grant{Policy: policy})
	u.env = slices.Concat(own, []string{"BAO_TOKEN=" + u.secrets["token"]})
	t.Cleanup(func() {
		logins, _ := u.tap.seen()
		for _, login := range logins {
			u.secrets[login.Username] = login.Password
		}
	})
	return u
}

// work reads and writes once.
func (u leasedUser) work(s *session) {
	u.t.Helper()
	if got := result[struct{ Rows [][]string }](s, "db_query", u.load); fmt.Sprint(got.Rows) != "[[hello]]" {
		u.t.Fatalf("read %q", got.Rows)
	}
	result[struct{}](s, "db_query", u.save+`, "write": true}`)
}

// wantVisits checks that no write was lost or made twice.
func (u leasedUser) wantVisits(want int) {
	u.t.Helper()
	count := "SELECT count(*) FROM visits"
	if u.db.Engine == testdb.Redis {
		count = "GET visits"
	}
	if got := u.db.Exec(u.t, count); got[0] != fmt.Sprint(want) {
		u.t.Errorf("%s writes were kept, of %d", got[0], want)
	}
}

func (u leasedUser) wantGone(logins []leasedLogin) {
	u.t.Helper()
	users := u.db.Users(u.t)
	for _, login := range logins {
		if slices.Contains(users, login.Username) || u.db.CanLogIn(login.Username, login.Password) {
			u.t.Errorf("%s is still there\n%s", login.Username, u.tongs("", "audit"))
		}
		testvault.Eventually(u.t, "its connections are gone", func() bool { return u.db.Connections(u.t, login.Username) == 0 })
	}
}

const anyQuery = "SELECT 0" // which Redis takes too

// The lifetime is the default, so nothing here can be put down to expiry.
func TestALeasedUserLastsAsLongAsTheSession(t *testing.T) {
	eachLeasedDatabase(t, nil, func(t *testing.T, u leasedUser) {
		for i, ending := range []string{"the client leaves", "SIGTERM"} {
			earlier, _ := u.tap.seen()
			u.wantGone(earlier)
			s := u.serveApproving()
			u.work(s)
			u.work(s)
			if text, failed := s.call("db_query", u.save+"}"); !failed {
				t.Errorf("wrote without write: %s", text)
			}
			u.wantVisits(2 * (i + 1))

			logins, _ := u.tap.seen()
			if logins = logins[len(earlier):]; len(logins) != 2 {
				t.Errorf("%s: %d users, not a reader and a writer", ending, len(logins))
			}
			var strays []*testdb.Conn // as if the password had got out
			for _, login := range logins {
				pooled := u.db.Engine != testdb.MariaDB // which gets a connection for each statement
				if !slices.Contains(u.db.Users(t), login.Username) || pooled && u.db.Connections(t, login.Username) == 0 {
					t.Errorf("%s: %s is not there, or not connected", ending, login.Username)
				}
				stray, err := u.db.LogIn(login.Username, login.Password)
				must(t, err)
				t.Cleanup(stray.Close)
				_, err = stray.Do(anyQuery)
				must(t, err)
				strays = append(strays, stray)
			}

			if ending == "SIGTERM" {
				must(t, s.process.Signal(syscall.SIGTERM))
				testvault.Eventually(t, "the server's end", func() bool { return s.process.Signal(syscall.Signal(0)) != nil })
			}
			s.end()
			u.wantGone(logins)
			for _, stray := range strays {
				if _, err := stray.Do(anyQuery); err == nil {
					t.Errorf("%s: a connection has outlived its user", ending)
				}
			}
		}
	})
}

func TestQueriesOutlastRenewalAndReplacement(t *testing.T) {
	eachLeasedDatabase(t, []string{"--ttl", "4s", "--max-ttl", "10s"}, func(t *testing.T, u leasedUser) {
		proofs, _ := u.tap.seen()
		s, writes := u.serveApproving(), 0
		testvault.Eventually(t, "both users are renewed and replaced", func() bool {
			logins, renewals := u.tap.seen()
			u.work(s)
			writes++
			time.Sleep(50 * time.Millisecond)
			return len(logins) >= len(proofs)+4 && renewals >= 2
		})
		logins, _ := u.tap.seen()
		first := logins[len(proofs):][:2]
		testvault.Eventually(t, "the first two are dropped", func() bool {
			u.work(s)
			writes++
			users := u.db.Users(t)
			return !slices.Contains(users, first[0].Username) && !slices.Contains(users, first[1].Username)
		})
		u.wantGone(first)
		u.wantVisits(writes)

		s.end()
		logins, _ = u.tap.seen()
		u.wantGone(logins)
	})
}

// restart restarts the database. Redis forgets the leased users, and the vault
// cannot make new ones until it has noticed that each of its own connections is dead.
func (u leasedUser) restart(s *session) {
	u.t.Helper()
	u.db.Restart(u.t)
	if u.db.Engine == testdb.Redis {
		testvault.Eventually(u.t, "the vault reaches Redis", func() bool {
			text, _ := s.call("db_query", u.load)
			return !strings.Contains(text, "answered with status 500")
		})
	}
}

func TestQueriesOutlastADatabaseRestart(t *testing.T) {
	eachLeasedDatabase(t, nil, func(t *testing.T, u leasedUser) {
		s := u.serveApproving()
		u.work(s)
		u.restart(s)
		u.work(s)

		u.db.Stop()
		if text, failed := s.call("db_query", u.load); !failed {
			t.Errorf("a stopped database gave %s", text)
		}
		u.restart(s)
		u.work(s)
		u.wantVisits(3)

		s.end()
		logins, _ := u.tap.seen()
		u.wantGone(logins)
	})
}
