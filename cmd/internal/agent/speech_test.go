package agent

import (
	"slices"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
)

func TestSpeechShowsEachWordAtOnceAndNoPartOfAKey(t *testing.T) {
	key, sanitizer := testsecret.New("key"), mask.New()
	if err := sanitizer.Learn("key", key); err != nil {
		t.Fatal(err)
	}
	var got []string
	s := newSpeech(sanitizer, func(e Event) { got = append(got, e.(Text).Text) })
	for _, piece := range []string{"It", " is " + key[:5], key[5:], " 你", "好", "end"} {
		s.hear(piece)
	}
	if want := []string{"It is ", "[hidden:key] 你", "好"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if all := s.end(); all != "It is [hidden:key] 你好end" || got[len(got)-1] != "end" {
		t.Errorf("got %q, from %q", all, got)
	}
}
