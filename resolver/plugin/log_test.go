package plugin

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/resolver"
)

func TestOutputIsMasked(t *testing.T) {
	r := newRig(t, "puppet", options{Token: testsecret.New("token")})
	wantError(t, r.Store(t.Context(), at("new"), resolver.NewSecret(testsecret.New("new"))), resolver.ErrDenied, "cannot store [hidden:p://new]")
	r.get("blab")
	got := slices.Sorted(strings.Lines(r.finalLog()))
	want := []string{
		`plugin puppet: \x1b[2Jcleared` + "\n",
		"plugin puppet: err [hidden:p://blab#user] [hidden:puppet.token]\n",
		"plugin puppet: out [hidden:p://blab#value]\n",
		"plugin puppet: storing [hidden:p://new]\n",
		"plugin puppet: unfinished\n",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if r.hides(puppetUser) {
		t.Error("the host's sanitizer was taught a field that nobody used")
	}
}

func TestLastWordsAreLogged(t *testing.T) {
	r := newRig(t, "puppet", options{})
	wantError(t, r.Delete(t.Context(), at("x")), resolver.ErrUnavailable, "ended during the call")
	if log := r.finalLog(); !strings.Contains(log, "plugin puppet: panic: out of reach of recover\n") {
		t.Errorf("log: %q", log)
	}
}

func newJournal() (*logBuffer, *strings.Builder) {
	log := &strings.Builder{}
	return &logBuffer{name: "p", filter: &errorFilter{host: mask.New(), private: mask.New()}, out: func(line string) { log.WriteString(line) }}, log
}

func TestLinesWaitOnlyForEarlierResolves(t *testing.T) {
	j, log := newJournal()
	first := j.hold()
	j.add("one\n", time.Now())
	second := j.hold()
	j.add("two\n", time.Now())
	first(true)
	if log.String() != "plugin p: one\n" {
		t.Errorf("after the first: %q", log)
	}
	second(true)
	if log.String() != "plugin p: one\nplugin p: two\n" {
		t.Errorf("after the second: %q", log)
	}
}

func TestLineBegunDuringAnUnansweredResolveIsLeftOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j, log := newJournal()
		w, release := j.source(), j.hold()
		_, _ = io.WriteString(w, puppetValue)
		release(false)
		time.Sleep(muteFor)
		_, _ = io.WriteString(w, "\n")
		_, _ = io.WriteString(w, "later\n")
		if log.String() != "plugin p: "+unanswered+"\nplugin p: later\n" {
			t.Errorf("log: %q", log)
		}
	})
}

func TestOutputIsBounded(t *testing.T) {
	j, log := newJournal()
	w := j.source()
	_, _ = io.WriteString(w, strings.Repeat("x", 3*maxLine))
	_, _ = io.WriteString(w, "x\nnext\n")
	j.hold()
	for range 100 {
		_, _ = io.WriteString(w, strings.Repeat("x", maxLine/2)+"\n")
	}
	if want := "plugin p: " + tooLong + "\nplugin p: next\nplugin p: " + tooMuch + "\n"; log.String() != want || j.heldSize > maxHeld {
		t.Errorf("holds %d bytes, and logged %.300q", j.heldSize, log)
	}
}

// However Resolves overlap and end, and however their values are split, none is logged.
func TestNoValueReachesTheLog(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		j, log := newJournal()
		w := j.source()
		var values []string
		var ends []func()
		for range rapid.IntRange(1, 12).Draw(t, "steps") {
			if len(ends) > 0 && rapid.Bool().Draw(t, "end") {
				i := rapid.IntRange(0, len(ends)-1).Draw(t, "which")
				ends[i]()
				ends = slices.Delete(ends, i, i+1)
				continue
			}
			value, answered, release := testsecret.New(strings.Repeat("v", len(values))), rapid.IntRange(0, 5).Draw(t, "fate") > 0, j.hold()
			cut := rapid.IntRange(0, len(value)).Draw(t, "cut")
			_, _ = io.WriteString(w, "got "+value[:cut])
			_, _ = io.WriteString(w, value[cut:]+"\n")
			values, ends = append(values, value), append(ends, func() {
				if answered {
					j.filter.learnPrivately("value", value)
				}
				release(answered)
			})
		}
		for _, end := range ends {
			end()
		}
		if log.Len() == 0 || j.heldSize != 0 || slices.ContainsFunc(values, func(v string) bool { return strings.Contains(log.String(), v) }) {
			t.Fatalf("holds %d bytes, and logged %q", j.heldSize, log)
		}
	})
}
