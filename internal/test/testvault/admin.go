package testvault

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/openbao/openbao/api/v2"
)

// Write writes to any path, as root.
func (s *Server) Write(t testing.TB, path string, data map[string]any) *api.Secret {
	t.Helper()
	answer, err := s.Root.Logical().Write(path, data)
	must(t, err)
	return answer
}

// Put replaces the KV secret at path, such as team/github.
func (s *Server) Put(t testing.TB, path string, fields map[string]any) {
	t.Helper()
	s.Write(t, "secret/data/"+path, map[string]any{"data": fields})
}

// awaitKV waits out the moment after a start or an unsealing in which KV refuses requests.
func (s *Server) awaitKV(t testing.TB) {
	t.Helper()
	Eventually(t, "KV answers", func() bool {
		_, err := s.Root.Logical().Read("secret/config")
		return err == nil
	})
}

// Policy writes a policy, and returns the name that it made up for it.
func (s *Server) Policy(t testing.TB, hcl string) string {
	t.Helper()
	name := newName()
	must(t, s.Root.Sys().PutPolicy(name, hcl))
	return name
}

// A Grant says what a token may do, and for how long.
type Grant struct {
	// Policy is HCL. The token has the default policy too.
	Policy string
	// TTL is the time from each renewal, an hour if zero. MaxTTL, unless zero, is
	// the time in all. Both count in whole seconds.
	TTL, MaxTTL time.Duration
}

func (g Grant) ttl() string {
	if g.TTL == 0 {
		return "1h"
	}
	return g.TTL.String()
}

// Token makes a renewable token.
func (s *Server) Token(t testing.TB, g Grant) string {
	t.Helper()
	return s.createToken(t, s.Root, g).Auth.ClientToken
}

// Wrapped makes a token, and returns the single-use token that wraps it. The
// accessor is the inner token's, for [Server.RevokeAccessor].
func (s *Server) Wrapped(t testing.TB, g Grant) (wrapping, accessor string) {
	t.Helper()
	client, err := s.Root.Clone()
	must(t, err)
	client.SetToken(s.Root.Token())
	client.SetWrappingLookupFunc(func(_, _ string) string { return "5m" })
	info := s.createToken(t, client, g).WrapInfo
	return info.Token, info.WrappedAccessor
}

func (s *Server) createToken(t testing.TB, client *api.Client, g Grant) *api.Secret {
	t.Helper()
	answer, err := client.Auth().Token().Create(&api.TokenCreateRequest{
		Policies: []string{s.Policy(t, g.Policy)}, TTL: g.ttl(), ExplicitMaxTTL: g.MaxTTL.String(),
	})
	must(t, err)
	return answer
}

// Revoke ends a token.
func (s *Server) Revoke(t testing.TB, token string) {
	t.Helper()
	must(t, s.Root.Auth().Token().RevokeTree(token))
}

// RevokeAccessor ends the token that has the accessor.
func (s *Server) RevokeAccessor(t testing.TB, accessor string) {
	t.Helper()
	must(t, s.Root.Auth().Token().RevokeAccessor(accessor))
}

// AppRole makes a role at auth/approle.
func (s *Server) AppRole(t testing.TB, g Grant) (roleID, secretID string) {
	t.Helper()
	mounts, err := s.Root.Sys().ListAuth()
	must(t, err)
	if mounts["approle/"] == nil {
		s.Write(t, "sys/auth/approle", map[string]any{"type": "approle"})
	}
	role, roleID := "auth/approle/role/"+newName(), newName()
	s.Write(t, role, map[string]any{
		"role_id": roleID, "token_policies": s.Policy(t, g.Policy), "token_ttl": g.ttl(), "token_max_ttl": g.MaxTTL.String(),
	})
	return roleID, s.Write(t, role+"/secret-id", nil).Data["secret_id"].(string)
}

// Seal seals the server.
func (s *Server) Seal(t testing.TB) {
	t.Helper()
	must(t, s.Root.Sys().Seal())
}

// Unseal undoes [Server.Seal].
func (s *Server) Unseal(t testing.TB) {
	t.Helper()
	_, err := s.Root.Sys().Unseal(s.unsealKey)
	must(t, err)
	s.awaitKV(t)
}

// Reads counts the reads so far of a path such as secret/data/team/github.
func (s *Server) Reads(t testing.TB, path string) int {
	t.Helper()
	return s.Requests(t, "read", path)
}

// Requests counts requests in the server's audit log, refused ones too. The
// operation is read, list, create, update or delete.
func (s *Server) Requests(t testing.TB, operation, path string) (n int) {
	t.Helper()
	log, err := os.ReadFile(s.auditFile())
	must(t, err)
	whole := log[:bytes.LastIndexByte(log, '\n')+1] // the server may be writing a line
	for line := range bytes.Lines(whole) {
		var entry struct {
			Type    string
			Request struct{ Operation, Path string }
		}
		must(t, json.Unmarshal(line, &entry))
		if entry.Type == "request" && entry.Request.Operation == operation && entry.Request.Path == path {
			n++
		}
	}
	return n
}

func (s *Server) auditFile() string { return filepath.Join(s.dir, "audit.log") }

// newName is in lower case, to which the server folds names.
func newName() string { return string(bytes.ToLower([]byte(rand.Text()))) }
