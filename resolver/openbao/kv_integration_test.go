//go:build integration

package openbao

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"time"

	"github.com/openbao/openbao/api/v2"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
	"github.com/tongs/tongs/internal/test/testvault"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/resolvertest"
)

const everything = `
	path "secret/*" { capabilities = ["create", "read", "update", "list"] }
	path "database/*" { capabilities = ["read"] }
	path "sys/leases/revoke" { capabilities = ["update"] }`

// A vault is a server that holds value at github.
type vault struct{ *testvault.Server }

func start(t *testing.T, opts testvault.Options) vault {
	t.Parallel()
	s := testvault.Start(t, opts)
	s.Put(t, "team/github", map[string]any{"TOKEN": value, "USER": "octocat"})
	return vault{s}
}

func (s vault) open(t testing.TB, c Config) *Resolver {
	c.Address, c.CAFile, c.Dynamic = s.Addr, s.CAFile, append(c.Dynamic, "database/creds/*")
	return open(t, c)
}

func (s vault) with(t testing.TB, policy string) *Resolver {
	return s.open(t, Config{Token: secret(s.Token(t, testvault.Grant{Policy: policy}))})
}

func TestConformance(t *testing.T) {
	s := start(t, testvault.Options{TLS: true})
	leased := at(s.Database(t, "app", time.Minute, time.Hour))
	for _, writable := range []string{"team/github#NEW", "team/new/NEW"} {
		resolvertest.Run(t, resolvertest.Fixture{
			Resolver: s.with(t, everything),
			Existing: github, Value: secret(value), Missing: at("team/github/NONE"), Writable: at(writable), Leased: leased,
		})
	}
}

func TestReading(t *testing.T) {
	s := start(t, testvault.Options{})
	b := s.with(t, `path "secret/data/team/*" { capabilities = ["read"] }`)
	wantValue(t, b, at("team/github#TOKEN"), value)
	if one, all := resolve(t, b, github), resolve(t, b, at("team/github#NONE")); len(one.Fields) != 1 || len(all.Fields) != 2 {
		t.Errorf("by path: %v; by field: %v", one.Fields, all.Fields)
	}

	texts := map[string]string{"big": "9007199254740991", "flag": "true", "null": "null", "nested": `{"a":["<é>",1.5]}`}
	fields := map[string]any{}
	for name, text := range texts {
		fields[name] = json.RawMessage(text)
	}
	s.Put(t, "team/é+a=b@c", fields)
	for name, text := range texts {
		wantValue(t, b, at("team/é+a=b@c/"+name), text)
	}

	wantError(t, try(t, b, at("team/github/NONE")), resolver.ErrNotFound, "has no field NONE")
	wantError(t, try(t, b, at("team/none#TOKEN")), resolver.ErrNotFound, "has no secret team/none")
	wantError(t, try(t, b, at("github")), resolver.ErrNotFound, "name a field")
	wantError(t, try(t, b, at("other/x/TOKEN")), resolver.ErrDenied, "needs read on secret/data/other/x")
	wantError(t, b.Store(t.Context(), github, secret("new")), resolver.ErrDenied, "needs create and update on secret/data/team/github")

	for _, how := range []string{"delete", "destroy"} {
		s.Put(t, "team/"+how, map[string]any{"TOKEN": value})
		s.Write(t, "secret/"+how+"/team/"+how, map[string]any{"versions": []int{1}})
		wantError(t, try(t, b, at("team/"+how+"/TOKEN")), resolver.ErrNotFound, "was deleted")
		wantError(t, try(t, b, at("team/"+how+"#TOKEN")), resolver.ErrNotFound, "was deleted")
	}
}

func TestAPathThatNamesNoFieldIsAWholeSecret(t *testing.T) {
	s := start(t, testvault.Options{})
	for _, name := range []string{"db", "team/db", "team/github/db", "team/github/TOKEN"} {
		s.Put(t, name, map[string]any{"username": "agent", "password": value + name})
	}
	all, team := s.with(t, everything), s.with(t, `path "secret/data/team/*" { capabilities = ["read"] }`)
	for name, b := range map[string]*Resolver{"db": all, "team/db": team, "team/github/db": team} {
		if got := resolve(t, b, at(name)).Fields; len(got) != 2 || got["password"].Reveal() != value+name {
			t.Errorf("%s has %v", name, got)
		}
	}
	wantValue(t, team, github, value) // a field wins
}

func TestStoring(t *testing.T) {
	s := start(t, testvault.Options{})
	s.Write(t, "secret/config", map[string]any{"cas_required": true})
	b := s.with(t, `path "secret/data/team/*" { capabilities = ["create", "read", "update"] }`)
	s.Write(t, "secret/data/team/shared", map[string]any{
		"data": map[string]any{"big": json.Number("9007199254740991")}, "options": map[string]any{"cas": 0},
	})
	dynamic := at("database/creds/app")
	before := b.Revision(t.Context(), dynamic)
	var group errgroup.Group
	for i := range 12 {
		group.Go(func() error { return b.Store(t.Context(), at(fmt.Sprint("team/shared/F", i)), secret(value)) })
	}
	must(t, group.Wait())
	stored, err := s.Root.KVv2("secret").Get(t.Context(), "team/shared")
	must(t, err)
	if len(stored.Data) != 13 || stored.Data["big"] != json.Number("9007199254740991") {
		t.Errorf("a write undid another, or changed a type: %#v", stored.Data)
	}
	if b.Revision(t.Context(), dynamic) != before {
		t.Error("a write would end leases")
	}

	s.Write(t, "secret/delete/team/github", map[string]any{"versions": []int{1}})
	must(t, b.Store(t.Context(), github, secret("new")))
	wantValue(t, b, github, "new")

	for text, want := range map[string]string{"": "empty", "\xff": "UTF-8", strings.Repeat("x", resolver.MaxSecretSize+1): "larger"} {
		wantError(t, b.Store(t.Context(), github, secret(text)), nil, want)
	}
	if err := b.Store(t.Context(), dynamic, secret(value)); !errors.Is(err, errors.ErrUnsupported) {
		t.Error(err)
	}
	unmounted := s.open(t, Config{Token: secret(s.Root.Token()), KVMount: "none"})
	wantError(t, unmounted.Store(t.Context(), github, secret(value)), resolver.ErrNotFound, "check kv_mount")
}

func list(t testing.TB, b *Resolver, glob string) string {
	t.Helper()
	refs, err := b.List(t.Context(), pattern(glob))
	must(t, err)
	return strings.ReplaceAll(fmt.Sprint(refs), "vault://", "")
}

func TestListing(t *testing.T) {
	s := start(t, testvault.Options{})
	s.Put(t, "team/db/app", map[string]any{"URL": value, "no space": value, "a/b": value})
	s.Put(t, "team/gone", map[string]any{"URL": value})
	s.Write(t, "secret/delete/team/gone", map[string]any{"versions": []int{1}})

	b := s.open(t, Config{Token: secret(s.Root.Token()), Dynamic: []string{"database/creds/app"}})
	for glob, want := range map[string]string{
		"**":                   "[database/creds/app team/db/app/URL team/db/app/no space team/github/TOKEN team/github/USER]",
		"team/*":               "[team/github#TOKEN team/github#USER]",
		"team/**#U*":           "[team/db/app#URL team/github#USER]",
		"team/github/USER/**":  "[team/github/USER]",
		"none/**":              "[]",
		"database/creds/other": "[database/creds/other]",
	} {
		if got := list(t, b, glob); got != want {
			t.Errorf("%s: %s", glob, got)
		}
	}
	if n := s.Reads(t, "secret/data/team/github") + s.Reads(t, "database/creds/app"); n != 0 {
		t.Errorf("listing fetched %d values", n)
	}

	narrow := s.with(t, `path "secret/data/team/github" { capabilities = ["read"] }`)
	if got := list(t, narrow, "team/github/*") + list(t, narrow, "database/creds/*"); got != "[team/github/TOKEN team/github/USER][]" {
		t.Error(got)
	}
	_, err := narrow.List(t.Context(), pattern("team/**"))
	wantError(t, err, resolver.ErrDenied, "needs list on secret/metadata/team/")
}

func TestListingEscapesNames(t *testing.T) {
	s := start(t, testvault.Options{})
	s.Put(t, "odd/R&D/c#", map[string]any{"a$b": value})
	b := s.with(t, everything)
	for glob, want := range map[string]string{"odd/**": "odd/R%26D/c%23/a%24b", "odd/R%26D/*%23": "odd/R%26D/c%23#a%24b"} {
		if got := list(t, b, glob); got != "["+want+"]" {
			t.Errorf("%s: %s", glob, got)
		}
		wantValue(t, b, at(want), value)
	}
}

// The walk takes short cuts, which must lose nothing that matching every name would find.
func TestListFindsWhatMatches(t *testing.T) {
	s := start(t, testvault.Options{})
	secrets := []string{"x/a", "x/a/b", "x/b/a/a", "x/ab"}
	for _, name := range secrets {
		s.Put(t, name, map[string]any{"a": value})
	}
	b := s.with(t, everything)
	proptest.Check(t, func(t *rapid.T) {
		globs := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "*", "a*", "**"}), 1, 4).Draw(t, "globs")
		p := pattern("x/" + strings.Join(globs, "/") + rapid.SampledFrom([]string{"", "", "#a"}).Draw(t, "field"))
		var want []ref.Ref
		for _, name := range secrets {
			if i := slices.IndexFunc([]ref.Ref{at(name + "/a"), at(name + "#a")}, p.Match); i >= 0 {
				want = append(want, at(name+"/#"[i:i+1]+"a"))
			}
		}
		slices.SortFunc(want, func(a, b ref.Ref) int { return strings.Compare(a.String(), b.String()) })
		if got, err := b.List(t.Context(), p); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%s: %v, %v; want %v", p, got, err, want)
		}
	})
}

func TestServerTrouble(t *testing.T) {
	s := start(t, testvault.Options{TLS: true})
	wrapping, _ := s.Wrapped(t, testvault.Grant{Policy: everything})
	b, late := s.with(t, everything), s.open(t, Config{WrappingToken: secret(wrapping)})
	wantValue(t, b, github, value)

	untrusting := open(t, Config{Address: s.Addr, Token: secret(value)})
	wantError(t, try(t, untrusting, github), resolver.ErrUnavailable, "set ca_file")
	plain := open(t, Config{Address: strings.Replace(s.Addr, "https", "http", 1), WrappingToken: secret(value)})
	wantError(t, try(t, plain, github), resolver.ErrUnavailable, "http or https")

	s.Seal(t)
	for _, each := range []*Resolver{b, late} {
		wantError(t, try(t, each, github), resolver.ErrUnavailable, "is sealed")
		_, err := each.Check(t.Context())
		wantError(t, err, resolver.ErrUnavailable, "is sealed")
	}
	s.Unseal(t)
	wantValue(t, b, github, value)
	wantValue(t, late, github, value)

	fresh := s.with(t, everything)
	s.Stop()
	wantError(t, try(t, fresh, github), resolver.ErrUnavailable, "cannot reach")
	wantError(t, try(t, b, github), resolver.ErrUnavailable, "cannot reach")
}

func TestAVersion1MountIsNamed(t *testing.T) {
	t.Parallel()
	vault := testvault.Start(t, testvault.Options{})
	vault.Write(t, "sys/mounts/old", map[string]any{"type": "kv"})
	vault.Write(t, "old/team/github", map[string]any{"TOKEN": value})
	must(t, vault.Root.Sys().PutPolicy("old", `path "old/team/*" { capabilities = ["read"] }`))
	narrow, err := vault.Root.Auth().Token().Create(&api.TokenCreateRequest{Policies: []string{"old"}})
	must(t, err)
	const want = "old is a KV version 1 mount"
	for _, token := range []string{vault.Root.Token(), narrow.Auth.ClientToken} {
		b := open(t, Config{Address: vault.Addr, KVMount: "old", Token: secret(token)})
		wantError(t, try(t, b, github), resolver.ErrUnavailable, want)
		wantError(t, b.Store(t.Context(), github, secret("new")), resolver.ErrUnavailable, want)
		for _, glob := range []string{"team/**", "team/github#*"} {
			_, err := b.List(t.Context(), pattern(glob))
			wantError(t, err, resolver.ErrUnavailable, want)
		}
	}
	if stray, _ := vault.Root.Logical().List("old/data"); stray != nil {
		t.Errorf("storing made %v", stray.Data)
	}
}
