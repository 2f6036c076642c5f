package detect

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
)

func TestTheSieveKeepsEveryCoreAndItsFormsAgree(t *testing.T) {
	char := rapid.OneOf(rapid.Byte(), rapid.SampledFrom([]byte("abq\x00\xff")))
	proptest.Check(t, func(t *rapid.T) {
		text := rapid.SliceOfN(char, rapid.IntRange(minKeyword, 300).Draw(t, "least"), 400).Draw(t, "text")
		starts := rapid.SliceOfN(rapid.IntRange(0, len(text)-minKeyword), 1, 20).Draw(t, "starts")
		s := new(sieve)
		for _, at := range starts {
			s.add([minKeyword]byte(text[at:]))
		}
		got := s.sift(make([]uint64, (len(text)+group-1)/group), text)
		for _, at := range starts {
			if got[at/group]>>(at%group)&1 == 0 {
				t.Fatalf("the core at %d is ruled out", at)
			}
		}
		want := make([]uint64, len(got))
		if s.siftBytes(want, append(text, make([]byte, group+overhang)...)); !slices.Equal(got, want) {
			t.Fatalf("got %x, want %x", got, want)
		}
	})
}
