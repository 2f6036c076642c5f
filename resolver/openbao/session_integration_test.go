//go:build integration

package openbao

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tongs/tongs/internal/test/testvault"
	"github.com/tongs/tongs/resolver"
)

const ended = "renew it outside the chat"

func awaitRevision(t *testing.T, b *Resolver, old string) {
	t.Helper()
	testvault.Eventually(t, "the revision changes", func() bool { return b.Revision(t.Context(), github) != old })
}

func TestWrappedToken(t *testing.T) {
	s := start(t, testvault.Options{})
	wrapping, accessor := s.Wrapped(t, testvault.Grant{Policy: everything})
	b := s.open(t, Config{WrappingToken: secret(wrapping)})
	revision := b.Revision(t.Context(), github)
	var group errgroup.Group
	for range 50 {
		group.Go(func() error { return try(t, b, github) })
	}
	must(t, group.Wait())
	if n := s.Requests(t, "update", "sys/wrapping/unwrap"); n != 1 || b.Revision(t.Context(), github) != revision {
		t.Errorf("signing in took %d unwraps, or changed the revision", n)
	}
	health, err := b.Check(t.Context())
	if err != nil || health.Expires.IsZero() || !health.Expires.Equal(resolve(t, b, github).Expires) {
		t.Errorf("Check = %v, %v", health, err)
	}
	wantError(t, try(t, s.open(t, Config{WrappingToken: secret(wrapping)}), github), resolver.ErrDenied, "already unwrapped")

	s.RevokeAccessor(t, accessor)
	for range 2 {
		wantError(t, try(t, b, github), resolver.ErrDenied, ended)
	}
	if b.Revision(t.Context(), github) == revision {
		t.Error("cached values would outlive the token")
	}

	// The wrapping outlives the token inside it.
	wrapping, accessor = s.Wrapped(t, testvault.Grant{Policy: everything})
	s.RevokeAccessor(t, accessor)
	_, err = s.open(t, Config{WrappingToken: secret(wrapping)}).Check(t.Context())
	wantError(t, err, resolver.ErrDenied, ended)

	data := s.open(t, Config{WrappingToken: secret(s.Write(t, "sys/wrapping/wrap", map[string]any{"a": value}).WrapInfo.Token)})
	for range 2 {
		wantError(t, try(t, data, github), resolver.ErrDenied, "other than a token")
	}
}

func TestTokenIsRenewedToItsMaximum(t *testing.T) {
	s := start(t, testvault.Options{})
	b := s.open(t, Config{Token: secret(s.Token(t, testvault.Grant{Policy: everything, TTL: 4 * time.Second, MaxTTL: 8 * time.Second}))})
	first, revision := resolve(t, b, github).Expires, b.Revision(t.Context(), github)
	awaitRevision(t, b, revision)
	if n := s.Requests(t, "update", "auth/token/renew-self"); time.Since(first) < time.Second || n < 1 || n > 4 {
		t.Errorf("the token ended %s after its first end, with %d renewals", time.Since(first), n)
	}
	testvault.Eventually(t, "the token has ended", func() bool { return try(t, b, github) != nil })
	wantError(t, try(t, b, github), resolver.ErrDenied, ended)

	if forever := resolve(t, s.open(t, Config{Token: secret(s.Root.Token())}), github); !forever.Expires.IsZero() {
		t.Errorf("under a token that never expires, a value ends at %s", forever.Expires)
	}
}

func TestTokenFile(t *testing.T) {
	s := start(t, testvault.Options{})
	path := at(s.Database(t, "app", 3*time.Hour, 9*time.Hour))
	file := filepath.Join(t.TempDir(), "token")
	fill := func(ttl time.Duration) string {
		token := s.Token(t, testvault.Grant{Policy: everything, TTL: ttl})
		must(t, os.WriteFile(file, []byte(token+"\n"), 0o600))
		return token
	}
	fill(time.Hour)
	b := s.open(t, Config{TokenFile: file})
	leased, revision := resolve(t, b, path), b.Revision(t.Context(), github)

	must(t, os.WriteFile(file, nil, 0o600))
	wantValue(t, b, github, value)

	token := fill(5 * time.Hour)
	if b.Revision(t.Context(), github) == revision || !resolve(t, b, github).Expires.After(leased.Expires.Add(time.Hour)) {
		t.Error("the new token was not taken up")
	}
	if expires, err := b.Renew(t.Context(), path, leased.Lease); err != nil || !expires.Equal(leased.Expires) {
		t.Errorf("Renew = %v, %v; the token that made the lease ends at %v", expires, err, leased.Expires)
	}

	s.Revoke(t, token)
	wantError(t, try(t, b, github), resolver.ErrDenied, ended+", and write the new token")
	fill(time.Hour)
	wantValue(t, b, github, value)
}

func TestAppRole(t *testing.T) {
	s := start(t, testvault.Options{})
	logins := func() int { return s.Requests(t, "update", "auth/approle/login") }
	roleID, secretID := s.AppRole(t, testvault.Grant{Policy: everything})

	// Five failures would lock the role.
	wrong := s.open(t, Config{RoleID: secret(roleID), SecretID: secret(value)})
	for range 6 {
		wantError(t, try(t, wrong, github), resolver.ErrDenied, "refused the AppRole sign-in")
	}
	b := s.open(t, Config{RoleID: secret(roleID), SecretID: secret(secretID)})
	wantValue(t, b, github, value)
	revision := b.Revision(t.Context(), github)
	s.Write(t, "sys/leases/revoke-prefix/auth/approle/login", nil)
	wantValue(t, b, github, value)
	if logins() != 3 || b.Revision(t.Context(), github) == revision {
		t.Errorf("%d logins; revisions %s and %s", logins(), revision, b.Revision(t.Context(), github))
	}

	roleID, secretID = s.AppRole(t, testvault.Grant{Policy: everything, TTL: 4 * time.Second, MaxTTL: 4 * time.Second})
	b = s.open(t, Config{RoleID: secret(roleID), SecretID: secret(secretID)})
	first := resolve(t, b, github).Expires
	testvault.Eventually(t, "it signs in again unasked", func() bool { return logins() > 4 })
	testvault.Eventually(t, "it uses the new token", func() bool { return resolve(t, b, github).Expires.After(first.Add(time.Second)) })
}

func TestOnlyItsOwnIdleTokenIsRevokedAtTheEnd(t *testing.T) {
	s := start(t, testvault.Options{})
	roleID, secretID := s.AppRole(t, testvault.Grant{Policy: everything})
	own := Config{RoleID: secret(roleID), SecretID: secret(secretID)}
	given, leasing, idle := s.with(t, everything), s.open(t, own), s.open(t, own)
	resolve(t, leasing, at(s.Database(t, "app", time.Hour, time.Hour)))
	for b, want := range map[*Resolver]error{given: nil, leasing: nil, idle: errTokenEnded} {
		wantValue(t, b, github, value)
		token := b.session.current.value
		must(t, b.Close())
		if _, err := lookUp(t.Context(), b.session.server, token); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", b.session.method.name(), err, want)
		}
	}
}

func TestLeases(t *testing.T) {
	s := start(t, testvault.Options{})
	path := s.Database(t, "app", 3*time.Hour, 9*time.Hour)
	token := s.Token(t, testvault.Grant{Policy: everything})
	b := s.open(t, Config{Token: secret(token)})
	canLogIn := func(c resolver.Credential) bool {
		return s.CanLogIn(t, c.Fields["username"].Reveal(), c.Fields["password"].Reveal())
	}

	c, tokenEnd := resolve(t, b, at(path+"#password")), resolve(t, b, github).Expires
	expires, err := b.Renew(t.Context(), at(path), c.Lease)
	if err != nil || !expires.Equal(tokenEnd) || !c.Expires.Equal(tokenEnd) || !c.Lease.Renewable || !canLogIn(c) {
		t.Errorf("%+v, renewed to %v, %v; the token ends at %v", c, expires, err, tokenEnd)
	}
	must(t, b.Revoke(t.Context(), at(path), c.Lease))
	_, err = b.Renew(t.Context(), at(path), c.Lease)
	wantError(t, err, resolver.ErrNotFound, "lease has ended")
	if canLogIn(c) || s.Leases(t, path) != 0 {
		t.Error("the credential outlived its revocation")
	}
	wantError(t, try(t, b, at("database/creds/none")), resolver.ErrNotFound, "role exists")

	byDefault := s.with(t, `path "database/creds/*" { capabilities = ["read"] }`)
	c = resolve(t, byDefault, at(path))
	_, err = byDefault.Renew(t.Context(), at(path), c.Lease)
	must(t, err)
	wantError(t, byDefault.Revoke(t.Context(), at(path), c.Lease), resolver.ErrDenied, "needs update on sys/leases/revoke")

	short := at(s.Database(t, "short", 3*time.Second, 3*time.Second))
	c = resolve(t, b, short)
	testvault.Eventually(t, "the lease ends", func() bool {
		asked := time.Now()
		expires, err = b.Renew(t.Context(), short, c.Lease)
		if slack := tick + time.Since(asked); expires.After(c.Expires.Add(2 * slack)) {
			t.Fatalf("renewed to %v, past the maximum of %v", expires, c.Expires)
		}
		return err != nil && !time.Now().Before(c.Expires.Add(tick))
	})
	wantError(t, err, resolver.ErrNotFound, "lease has ended")

	c = resolve(t, b, at(path))
	s.Revoke(t, token)
	must(t, b.Revoke(t.Context(), at(path), c.Lease))
	testvault.Eventually(t, "the lease dies with its token", func() bool { return !canLogIn(c) })
}
