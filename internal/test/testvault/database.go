package testvault

import (
	"testing"
	"time"

	"github.com/tongs/tongs/internal/test/testdb"
)

// Postgres returns the server that [Server.Database] has started.
func (s *Server) Postgres() *testdb.Server { return s.postgres }

// Database adds a role to the database engine, which is backed by a PostgreSQL
// that the first call starts. Each read of the returned path, database/creds/ROLE,
// leases a username and a password.
func (s *Server) Database(t testing.TB, role string, ttl, maxTTL time.Duration) (path string) {
	t.Helper()
	if s.postgres == nil {
		s.postgres = testdb.Start(t, testdb.Postgres, testdb.Options{})
		s.Write(t, "sys/mounts/database", map[string]any{"type": "database"})
		s.Write(t, "database/config/postgres", map[string]any{
			"plugin_name": "postgresql-database-plugin", "allowed_roles": "*",
			"username": s.postgres.AdminUser, "password": s.postgres.AdminPassword,
			"connection_url": "postgres://{{username}}:{{password}}@" + s.postgres.Addr + "/app?sslmode=disable",
		})
	}
	s.Write(t, "database/roles/"+role, map[string]any{
		"db_name": "postgres", "default_ttl": ttl.String(), "max_ttl": maxTTL.String(),
		"creation_statements": `CREATE ROLE "{{name}}" LOGIN PASSWORD '{{password}}' VALID UNTIL '{{expiration}}'`,
	})
	return "database/creds/" + role
}

// Leases counts the live leases of a path that [Server.Database] returned.
func (s *Server) Leases(t testing.TB, path string) int {
	t.Helper()
	answer, err := s.Root.Logical().List("sys/leases/lookup/" + path)
	must(t, err)
	if answer == nil {
		return 0
	}
	keys, _ := answer.Data["keys"].([]any)
	return len(keys)
}

// CanLogIn reports whether PostgreSQL takes a leased username and password.
func (s *Server) CanLogIn(t testing.TB, username, password string) bool {
	t.Helper()
	if s.postgres == nil {
		t.Fatal("there is no PostgreSQL before the first call of Database")
	}
	return s.postgres.CanLogIn(username, password)
}
