package teach

import (
	"errors"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/local"
)

// A pupil counts its lessons, and fails them while err is set.
type pupil struct {
	mask.Sanitizer
	lessons int
	err     error
}

func (p *pupil) Learn(label, value string) error {
	if p.lessons++; p.err != nil {
		return p.err
	}
	return p.Sanitizer.Learn(label, value)
}

func TestTeachFollowsTheStore(t *testing.T) {
	store, p := local.New(t.TempDir(), local.Options{KeyStorage: local.File}), &pupil{Sanitizer: mask.New()}
	var teacher Store
	teach := func(lessons int) {
		t.Helper()
		p.lessons = 0
		if err := teacher.Teach(t.Context(), p, resolver.Mux{"local": store}); !errors.Is(err, p.err) || p.lessons != lessons {
			t.Fatalf("got %d lessons, %v; want %d, %v", p.lessons, err, lessons, p.err)
		}
	}
	put := func(name, value string) {
		t.Helper()
		if err := store.Store(t.Context(), ref.MustParse(name), resolver.NewSecret(value)); err != nil {
			t.Fatal(err)
		}
	}
	teach(0)
	put("local://short", "1")
	teach(1)
	teach(0)

	secret := testsecret.New("teach")
	put("local://team/key", secret)
	p.err = errors.New("full")
	teach(1)
	p.err = nil
	teach(2)
	if got, _ := mask.String(p, secret, mask.Options{}); got != "[hidden:local://team/key]" {
		t.Errorf("got %s", got)
	}
	if err := teacher.Teach(t.Context(), p, nil); err != nil {
		t.Errorf("with no store: %v", err)
	}
}
