package openbao

import (
	"errors"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

var (
	value  = testsecret.New("openbao value")
	github = at("team/github/TOKEN")
	secret = resolver.NewSecret
)

func at(path string) ref.Ref { return ref.MustParse("vault://" + path) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, c Config) *Resolver {
	t.Helper()
	b, err := New(c)
	must(t, err)
	t.Cleanup(func() { must(t, b.Close()) })
	return b
}

func try(t testing.TB, b *Resolver, r ref.Ref) error {
	_, err := b.Resolve(t.Context(), r)
	return err
}

func resolve(t testing.TB, b *Resolver, r ref.Ref) resolver.Credential {
	t.Helper()
	c, err := b.Resolve(t.Context(), r)
	must(t, err)
	return c
}

func wantValue(t testing.TB, b *Resolver, r ref.Ref, want string) {
	t.Helper()
	got, err := resolve(t, b, r).Field(r.Field())
	if err != nil || got.Reveal() != want {
		t.Errorf("%s = %q, %v; want %q", r, got.Reveal(), err, want)
	}
}

// wantError checks that err is one line, of one kind, that has the words and no value.
func wantError(t testing.TB, err, kind error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), value) {
		t.Fatalf("got %v\nwant one line with %q and no value", err, words)
	}
	for _, k := range []error{resolver.ErrNotFound, resolver.ErrDenied, resolver.ErrUnavailable} {
		if errors.Is(err, k) != errors.Is(kind, k) {
			t.Errorf("got %v\nwant the kind %v", err, kind)
		}
	}
}

func pattern(glob string) ref.Pattern { return ref.MustParseScope("vault://" + glob)[0] }
