//go:build integration

package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/internal/test/testvault"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/plugin"
	"github.com/tongs/tongs/resolver/resolvertest"
)

func TestBuiltPlugin(t *testing.T) {
	program := filepath.Join(t.TempDir(), "tongs-plugin-openbao.exe")
	if out, err := exec.Command("go", "build", "-o", program, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	s, value := testvault.Start(t, testvault.Options{TLS: true}), testsecret.New("plugin")
	s.Put(t, "team/github", map[string]any{"TOKEN": value})
	existing := ref.MustParse("vault://team/github/TOKEN")
	wrapping, _ := s.Wrapped(t, testvault.Grant{Policy: `
		path "secret/*" { capabilities = ["create", "read", "update", "list"] }
		path "database/creds/*" { capabilities = ["read"] }
		path "sys/leases/revoke" { capabilities = ["update"] }`})

	// The command line would sign in from this file, and the client would go to this agent.
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, ".vault-token"), []byte(s.Root.Token()), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("VAULT_AGENT_ADDR", s.Addr+"/not-the-vault")
	t.Setenv("BAO_ADDR", "")
	t.Setenv("VAULT_ADDR", s.Addr)
	t.Setenv("BAO_CACERT", s.CAFile)
	t.Setenv("BAO_WRAPPING_TOKEN", wrapping)
	start := func(t *testing.T, inherit ...string) *plugin.Client {
		client, err := plugin.New(mask.New(), plugin.Config{
			Name: "vault", Path: program, Settings: []byte(`{"dynamic": ["database/creds/*"]}`),
			Inherit: append(inherit, "HOME", "VAULT_AGENT_ADDR", "BAO_ADDR", "VAULT_ADDR", "BAO_CACERT"),
		})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = client.Close() })
		return client
	}

	resolvertest.Run(t, resolvertest.Fixture{
		Resolver: start(t, "BAO_WRAPPING_TOKEN"),
		Existing: existing,
		Value:    resolver.NewSecret(value),
		Missing:  ref.MustParse("vault://team/none/TOKEN"),
		Writable: ref.MustParse("vault://team/github/NEW"),
		Leased:   ref.MustParse("vault://" + s.Database(t, "app", time.Minute, time.Hour)),
	})
	t.Run("SecondProcess", func(t *testing.T) {
		_, err := start(t, "BAO_WRAPPING_TOKEN").Resolve(t.Context(), existing)
		if !errors.Is(err, resolver.ErrDenied) || !strings.Contains(err.Error(), "the plugin may have restarted") {
			t.Error(err)
		}
	})
	t.Run("NoSignIn", func(t *testing.T) {
		_, err := start(t).Resolve(t.Context(), existing)
		if err == nil || !strings.Contains(err.Error(), "no way to sign in") {
			t.Error(err)
		}
	})
}
