//go:build integration

package testdb_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tongs/tongs/internal/test/testdb"
	"github.com/tongs/tongs/internal/test/testsecret"
)

// Other tests conclude from these counts and logins, so each must be able to say both yes and no.
func TestObservations(t *testing.T) {
	password := testsecret.New("testdb")
	for engine, say := range map[testdb.Engine]struct{ user, store, load string }{
		testdb.Postgres: {"CREATE USER ann PASSWORD '%s'", "CREATE TABLE kept AS SELECT 7", "SELECT * FROM kept"},
		testdb.MariaDB:  {"GRANT SELECT ON app.* TO ann IDENTIFIED BY '%s'", "CREATE TABLE kept AS SELECT 7", "SELECT * FROM kept"},
		testdb.Redis:    {"ACL SETUSER ann on >%s", "SET kept 7", "GET kept"},
	} {
		for _, secure := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s tls=%t", engine, secure), func(t *testing.T) {
				t.Parallel()
				s := testdb.Start(t, engine, testdb.Options{TLS: secure})
				if slices.Contains(s.Users(t), "ann") || s.Connections(t, "ann") != 0 {
					t.Error("the user is there before it is made")
				}
				s.Exec(t, fmt.Sprintf(say.user, password), say.store)
				conn, err := s.LogIn("ann", password)
				if err != nil {
					t.Fatal(err)
				}
				defer conn.Close()
				if users, n := s.Users(t), s.Connections(t, "ann"); !slices.Contains(users, "ann") || n != 1 {
					t.Errorf("users %q, %d connections", users, n)
				}
				if !s.CanLogIn("ann", password) || s.CanLogIn("ann", "wrong") {
					t.Error("the server does not tell the password from another")
				}
				checkRestart(t, s, say.load)
			})
		}
	}
}

func checkRestart(t *testing.T, s *testdb.Server, load string) {
	admin, err := s.LogIn(s.AdminUser, s.AdminPassword)
	if err != nil {
		t.Fatal(err)
	}
	defer admin.Close()
	s.Restart(t)
	for range 2 {
		if _, err := admin.Do(load); err == nil {
			t.Error("a connection outlived the restart")
		}
	}
	if got := s.Exec(t, load); !slices.Equal(got, []string{"7"}) {
		t.Errorf("after the restart the data is %q", got)
	}
}
