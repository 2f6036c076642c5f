package testdb

import (
	"strings"
	"testing"
)

// Exec runs statements as the admin on one connection, and returns what [Conn.Do]
// does for the last.
func (s *Server) Exec(t testing.TB, statements ...string) (column []string) {
	t.Helper()
	conn, err := s.LogIn(s.AdminUser, s.AdminPassword)
	must(t, err)
	defer conn.Close()
	for _, statement := range statements {
		if column, err = conn.Do(statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
	return column
}

// CanLogIn reports whether the server takes a user and a password.
func (s *Server) CanLogIn(user, password string) bool {
	conn, err := s.LogIn(user, password)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// Users lists the server's users, and for PostgreSQL its other roles too.
func (s *Server) Users(t testing.TB) []string {
	t.Helper()
	return s.Exec(t, map[Engine]string{
		Postgres: "SELECT rolname FROM pg_roles ORDER BY 1",
		MariaDB:  "SELECT user FROM mysql.user ORDER BY 1",
		Redis:    "ACL USERS",
	}[s.Engine])
}

// Connections counts a user's open connections. A server takes a moment to see one
// close. PostgreSQL forgets whose a connection is once its role is dropped, so
// there such connections count for any user.
func (s *Server) Connections(t testing.TB, user string) (n int) {
	t.Helper()
	listed := s.Exec(t, map[Engine]string{
		Postgres: "SELECT usename FROM pg_stat_activity WHERE backend_type = 'client backend' AND usesysid IS NOT NULL",
		MariaDB:  "SELECT user FROM information_schema.processlist",
		Redis:    "CLIENT LIST",
	}[s.Engine])
	if s.Engine == Redis {
		return strings.Count(listed[0], " user="+user+" ")
	}
	for _, name := range listed {
		if name == user || name == "" {
			n++
		}
	}
	return n
}
