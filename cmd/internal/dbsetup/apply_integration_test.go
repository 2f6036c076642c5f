//go:build integration

package dbsetup_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tongs/tongs/cmd/internal/dbsetup"
	"github.com/tongs/tongs/internal/test/testdb"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/internal/test/testvault"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/openbao"
)

func TestAFailureLeavesNothingAndQuotesNoPassword(t *testing.T) {
	eachEngine(t, testdb.Options{TLS: true}, testdb.Engines, func(t *testing.T, r rig) {
		wrong := testsecret.New("wrong") + "@/ %"
		err := r.setUp(dbsetup.Options{}, wrong)
		wantError(t, err, map[testdb.Engine]string{
			testdb.Postgres: "authentication failed", testdb.MariaDB: "Access denied", testdb.Redis: "WRONGPASS",
		}[r.db.Engine])
		if strings.Contains(err.Error(), wrong[:12]) {
			t.Errorf("the password is in %q", err)
		}
		wantError(t, r.setUp(dbsetup.Options{}, "abc"), "too short to mask")

		otherCA, err := os.ReadFile(r.vault.CAFile)
		must(t, err)
		wantError(t, r.setUp(dbsetup.Options{CA: string(otherCA)}, ""), "certificate")
		wantError(t, r.setUp(dbsetup.Options{URL: strings.Replace(r.db.URL, "127.0.0.1", "localhost", 1)}, ""), "certificate")
		wantError(t, r.setUp(dbsetup.Options{Mount: "secret"}, ""), "another kind of engine")
		if r.db.Engine == testdb.Postgres {
			wantError(t, r.setUp(dbsetup.Options{Schemas: []string{"typo"}}, ""), `schema "typo" does not exist`)
		}
		must(t, r.setUp(dbsetup.Options{}, "")) // with no need to replace
	})
}

func TestReplace(t *testing.T) {
	eachEngine(t, testdb.Options{}, testdb.Engines, func(t *testing.T, r rig) {
		must(t, r.setUp(dbsetup.Options{}, ""))
		wantError(t, r.setUp(dbsetup.Options{TTL: time.Minute}, ""), "--replace")
		wantError(t, r.setUp(dbsetup.Options{TTL: time.Minute, Replace: true}, testsecret.New("wrong")), "log in")
		first := r.lease("app-read")

		must(t, r.setUp(dbsetup.Options{TTL: time.Minute, Replace: true}, ""))
		first.can(harmless[r.db.Engine])
		if second := r.lease("app-read"); first.seconds != 600 || second.seconds != 60 {
			t.Errorf("leases of %d s, then %d s", first.seconds, second.seconds)
		}

		r.db = testdb.Start(t, testdb.Redis, testdb.Options{})
		must(t, r.setUp(dbsetup.Options{Replace: true}, ""))
		first.wantShutOut()
		r.lease("app-read").can("PING")
	})
}

func TestEachSignIn(t *testing.T) {
	t.Parallel()
	vault, db := testvault.Start(t, testvault.Options{}), testdb.Start(t, testdb.Redis, testdb.Options{})
	operator := testvault.Grant{Policy: `
		path "sys/mounts/database" { capabilities = ["read", "update"] }
		path "database/*" { capabilities = ["create", "read", "update", "delete"] }
		path "sys/leases/revoke" { capabilities = ["update"] }`}
	file := filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(file, []byte("\ufeff"+vault.Token(t, operator)+"\r\n"), 0o600))
	wrapping, _ := vault.Wrapped(t, operator)
	role, secret := vault.AppRole(t, operator)
	apply := func(name string, c openbao.Config) error {
		plan, err := dbsetup.New(dbsetup.Options{Name: name, URL: db.URL, AdminUser: db.AdminUser})
		must(t, err)
		c.Address = vault.Addr
		v, err := dbsetup.SignIn(t.Context(), c)
		if err != nil {
			return err
		}
		return plan.Apply(t.Context(), v, func() (resolver.Secret, error) { return resolver.NewSecret(db.AdminPassword), nil })
	}
	must(t, apply("file", openbao.Config{TokenFile: file}))
	must(t, apply("wrapped", openbao.Config{WrappingToken: resolver.NewSecret(wrapping)}))
	must(t, apply("approle", openbao.Config{RoleID: resolver.NewSecret(role), SecretID: resolver.NewSecret(secret)}))
	wantError(t, apply("spent", openbao.Config{WrappingToken: resolver.NewSecret(wrapping)}), "cannot sign in")
	weak := vault.Token(t, testvault.Grant{Policy: `path "secret/*" { capabilities = ["read"] }`})
	wantError(t, apply("weak", openbao.Config{Token: resolver.NewSecret(weak)}), "policy does not allow")
}
