package call

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/internal/session"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
)

var (
	secret = testsecret.New("call")
	a, b   = ref.MustParse("test://a"), ref.MustParse("test://b")
)

func newRecorder(t *testing.T) (Recorder, *audit.Ring) {
	ring, sanitizer := audit.NewRing(10), mask.New()
	must(t, sanitizer.Learn("key", secret))
	return Recorder{ring, sanitizer}, ring
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEvents(t *testing.T, ring *audit.Ring, want ...string) {
	t.Helper()
	var got []string
	for _, e := range ring.Events() {
		got = append(got, fmt.Sprintf("%s %s %v %q %v", e.Tool, e.Outcome, e.Refs, e.Detail, e.Masked))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestOutcomes(t *testing.T) {
	r, ring := newRecorder(t)
	_, refused := r.Begin(t.Context(), "one")
	refused.Aim("x", []ref.Ref{b, a, b})
	_ = refused.End(errors.New("no"))
	_, failed := r.Begin(t.Context(), "two")
	failed.Aim("x", []ref.Ref{a, b})
	must(t, failed.Start())
	failed.Use(a)
	_ = failed.End(errors.New("bad " + secret))
	wantEvents(t, ring, `one refused [test://a test://b] "no" false`,
		`two started [test://a test://b] "" false`, `two failed [test://a] "bad [hidden:key]" true`)
}

func TestOnlyASharedSpanIsJoined(t *testing.T) {
	r, ring := newRecorder(t)
	ctx, outer := r.Begin(session.With(t.Context(), session.NewID(), ""), "outer")
	must(t, outer.Start())
	Share(ctx)
	for _, used := range []ref.Ref{a, b} {
		_, inner := r.Begin(ctx, "inner")
		must(t, inner.Start())
		inner.Use(used)
		inner.Note(used.Path())
		if used == b {
			inner.Mask(secret, mask.Options{})
		}
		must(t, inner.End(nil))
	}
	must(t, outer.End(nil))
	wantEvents(t, ring, `outer started [] "" false`, `inner started [] "" false`,
		`inner ok [test://b] "b" true`, `outer ok [test://a test://b] "a" true`)
	e := ring.Events()
	if e[0].Call != e[3].Call || e[0].Call == e[1].Call || e[0].Session != e[1].Session || e[0].Session == session.ID(t.Context()) {
		t.Errorf("wrong ids in %+v", e)
	}
}

func TestEventsAreMaskedWhenRecordedAndThenCut(t *testing.T) {
	r, ring := newRecorder(t)
	late := testsecret.New("late")
	_, s := r.Begin(t.Context(), "tool")
	s.Aim(strings.Repeat(".", maxText-7)+late, []ref.Ref{ref.MustParse("test://" + secret)})
	must(t, r.Sanitizer.Learn("late", late))
	_ = s.End(errors.New("no"))
	if e := ring.Events()[0]; e.Target[maxText-7:] != "[hidden…" || strings.Contains(e.Refs[0], secret) {
		t.Errorf("recorded %q, %q", e.Target[maxText-7:], e.Refs)
	}
}

func TestARefusedCallCannotFillTheLogWithReferences(t *testing.T) {
	r, ring := newRecorder(t)
	var refs []ref.Ref
	for i := range 1000 {
		refs = append(refs, ref.MustParse(fmt.Sprintf("test://%09d", i)))
	}
	_, s := r.Begin(t.Context(), "tool")
	s.Aim("x", refs)
	_ = s.End(errors.New("no"))
	if got := ring.Events()[0].Refs; len(got) != 129 || got[0] != refs[0].String() || got[128] != "(872 more)" {
		t.Errorf("recorded %d references, the last being %q", len(got), got[len(got)-1])
	}
}

type textError string

func (e textError) Error() string { return string(e) }

func TestMaskedErrorKeepsItsKindAndNoMore(t *testing.T) {
	r, _ := newRecorder(t)
	_, s := r.Begin(t.Context(), "tool")
	err := s.MaskError(textError(secret))
	if _, opened := errors.AsType[textError](err); opened || !errors.Is(err, textError(secret)) || s.MaskError(nil) != nil {
		t.Error("want Is to see the cause, and As not to")
	}
	for verb := range strings.FieldsSeq("%v %+v %#v %s %q %d %p") {
		if text := fmt.Sprintf(verb+verb, err, struct{ err error }{err}); strings.Contains(text, secret) {
			t.Errorf("%s shows %s", verb, text)
		}
	}
}
