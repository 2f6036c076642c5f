package lazy_test

import (
	"regexp"
	"testing"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/lazy"
	"github.com/tongs/tongs/internal/test/proptest"
)

func TestSuffixAgreesWithASearchThatEndsWithTheText(t *testing.T) {
	part := rapid.SampledFrom([]string{"ab", "(?i:ab)", "a|bc", "[ab]+", `\b`, `(?:\A|\s)`, `\w*`, `[^a ]*`, "(?:ab|ac)?", "c{1,2}", " "})
	proptest.Check(t, func(t *rapid.T) {
		pattern := ""
		for _, p := range rapid.SliceOfN(part, 1, 4).Draw(t, "parts") {
			pattern += p
		}
		ends, want := lazy.Suffix(pattern), regexp.MustCompile(`(?:`+pattern+`)\z`)
		for _, text := range rapid.SliceOfN(rapid.StringOfN(rapid.SampledFrom([]rune("abcAB ä")), 0, 6, -1), 20, 20).Draw(t, "texts") {
			if got := ends([]byte(text)); got != want.MatchString(text) {
				t.Fatalf("%q ends in %q: got %v", text, pattern, got)
			}
		}
	})
}
