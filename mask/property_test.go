package mask_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"

	"github.com/tongs/tongs/internal/test/testcorpus"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
)

var (
	values   = []string{token, hexKey, awkward, pemKey, "hunter" + "2", `ends in a backslash 7\`, "redis://:" + token[:9] + "q@cache"}
	patterns = []string{
		"glpat" + "-" + testsecret.From("gitlab", testsecret.Alnum, 20), "https://me:" + testsecret.New("url") + "@example.com/",
		"Authorization: Bearer " + testsecret.New("bearer"), strings.ReplaceAll(twin(pemKey), twin("PRIVATE KEY"), "PRIVATE KEY"),
	}
	filler = string(testcorpus.Log(64 << 10))
)

// fragment draws ordinary text, odd bytes, or some of a secret in some spelling.
var fragment = rapid.Custom(func(t *rapid.T) string {
	switch rapid.IntRange(0, 4).Draw(t, "kind") {
	case 0:
		return filler[:rapid.IntRange(0, 30_000).Draw(t, "length")]
	case 1:
		return rapid.StringMatching(`(\\|"|%|&|;|\n|0|x|u|n|\x1b\[|m|é| |\[hidden:|\]){0,12}`).Draw(t, "odd")
	case 2:
		return rapid.SampledFrom(patterns).Draw(t, "pattern")
	}
	value := rapid.SampledFrom(values).Draw(t, "value")
	if rapid.Bool().Draw(t, "cut") {
		start := rapid.IntRange(0, len(value)).Draw(t, "start")
		value = value[start:rapid.IntRange(start, len(value)).Draw(t, "end")]
	}
	return spellers[rapid.SampledFrom(slices.Sorted(maps.Keys(spellers))).Draw(t, "spelling")](value)
})

func maskAll(m *mask.Masker, text string) string {
	text, _ = mask.String(m, text, mask.Options{})
	return text
}

func TestHowWritesAreSplitDoesNotMatter(t *testing.T) {
	m := knowing(t, values...)
	proptest.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(fragment, 1, 60).Draw(t, "fragments"), "")
		sizes := rapid.SliceOfN(rapid.OneOf(rapid.IntRange(1, 20), rapid.IntRange(1, 70_000)), 1, 5).Draw(t, "sizes")
		var out strings.Builder
		s := m.Writer(&out, mask.Options{})
		for i, rest := 0, []byte(text); len(rest) > 0; i++ {
			n := min(sizes[i%len(sizes)], len(rest))
			write(t, s, rest[:n])
			rest = rest[n:]
		}
		check(t, s.Close())
		if want, report := mask.String(m, text, mask.Options{}); out.String() != want || !maps.Equal(report, s.Hidden()) {
			t.Fatal("the output differs")
		}
	})
}

// Blocks start at fixed offsets, so this moves each text over their edges.
func TestWhereASecretStandsDoesNotMatter(t *testing.T) {
	m := knowing(t, values...)
	proptest.Check(t, func(t *rapid.T) {
		text := "\n" + fragment.Filter(func(s string) bool { return len(s) < 4000 }).Draw(t, "text") + "\n"
		edge := 4096 * rapid.SampledFrom([]int{1, 27, 28, 32}).Draw(t, "block")
		lead := strings.Repeat(".", edge-rapid.IntRange(0, len(text)).Draw(t, "overlap"))
		if got, want := maskAll(m, lead+text+filler), lead+maskAll(m, text)+filler; got != want {
			t.Fatalf("got %q, want %q", got[len(lead):len(got)-len(filler)], maskAll(m, text))
		}
	})
}

func TestCleanInputIsUnchanged(t *testing.T) {
	m := knowing(t, values...)
	proptest.Check(t, func(t *rapid.T) {
		text := filler[:rapid.IntRange(0, len(filler)).Draw(t, "length")] + string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
		if got, report := mask.String(m, text, mask.Options{}); got != text || len(report) > 0 {
			t.Fatalf("hid %v", report)
		}
	})
}

func TestJSONStaysValid(t *testing.T) {
	m := knowing(t, values...)
	proptest.Check(t, func(t *rapid.T) {
		var document []map[string][]any
		for _, text := range rapid.SliceOfN(fragment, 1, 6).Draw(t, "fragments") {
			at := rapid.IntRange(0, len(text)).Draw(t, "at")
			document = append(document, map[string][]any{text[:at]: {text[at:], 7, nil, text}}, map[string][]any{"a": {text[:at], 1, true, text[at:]}})
		}
		text, err := json.MarshalIndent(document, "", rapid.SampledFrom([]string{"", " "}).Draw(t, "indent"))
		check(t, err)
		if got := maskAll(m, string(text)); !json.Valid([]byte(got)) {
			t.Fatalf("got %s", got)
		}
	})
}

func TestMaskingTwiceEqualsMaskingOnce(t *testing.T) {
	m := knowing(t, append(values, "hidden", "billing")...)
	check(t, m.Learn("local://billing", testsecret.New("labelled")))
	proptest.Check(t, func(t *rapid.T) {
		once := maskAll(m, strings.Join(append(rapid.SliceOfN(fragment, 1, 8).Draw(t, "fragments"), testsecret.New("labelled")), " "))
		if twice := maskAll(m, once); twice != once {
			t.Fatalf("once %q\ntwice %q", once, twice)
		}
	})
}

func FuzzMask(f *testing.F) {
	f.Add(awkward, "a\\", "%4\n00000010: 5a  ")
	f.Add(`{"password":"abc def"}`, "[hidden:s0", "]")
	f.Fuzz(func(t *testing.T, value, before, after string) {
		m := mask.New()
		if m.Learn("s0", value) != nil {
			return
		}
		core := strings.Trim(value, "\" \t\r\n")
		if got := masked(m, before+value+after); strings.Contains(strings.ReplaceAll(got, hidden, "\x00\x00"), core) && strings.IndexByte(hidden+"\x00", core[0]) < 0 {
			t.Fatalf("got %q", got)
		}
	})
}
