package runner_test

import (
	"errors"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/local"
	"github.com/tongs/tongs/runner"
)

// A counter counts what it learns, and fails them while err is set.
type counter struct {
	mask.Sanitizer
	learned int
	err     error
}

func (p *counter) Learn(label, value string) error {
	if p.learned++; p.err != nil {
		return p.err
	}
	return p.Sanitizer.Learn(label, value)
}

func TestPreloadFollowsTheStore(t *testing.T) {
	store, p := local.New(t.TempDir(), local.Options{KeyStorage: local.File}), &counter{Sanitizer: mask.New()}
	preloader := runner.Preloader{Sanitizer: p, Resolvers: resolver.Mux{"local": store}}
	preload := func(learned int) {
		t.Helper()
		p.learned = 0
		if err := preloader.Store(t.Context()); !errors.Is(err, p.err) || p.learned != learned {
			t.Fatalf("got %d learned, %v; want %d, %v", p.learned, err, learned, p.err)
		}
	}
	put := func(name, value string) {
		t.Helper()
		if err := store.Store(t.Context(), ref.MustParse(name), resolver.NewSecret(value)); err != nil {
			t.Fatal(err)
		}
	}
	preload(0)
	put("local://short", "1")
	preload(1)
	preload(0)

	secret := testsecret.New("preload")
	put("local://team/key", secret)
	p.err = errors.New("full")
	preload(1)
	p.err = nil
	preload(2)
	if got, _ := mask.String(p, secret, mask.Options{}); got != "[hidden:local://team/key]" {
		t.Errorf("got %s", got)
	}
	if err := new(runner.Preloader).Store(t.Context()); err != nil {
		t.Errorf("with no store: %v", err)
	}
}
