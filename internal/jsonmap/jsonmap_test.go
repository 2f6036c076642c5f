package jsonmap_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/jsonmap"
	"github.com/tongs/tongs/internal/test/proptest"
)

func TestAStringIsMeasuredAndReadAsEncodingJSONDoes(t *testing.T) {
	part := rapid.SampledFrom([]string{`"`, `\`, `\\`, `\"`, `\n`, `\/`, `\b`, `\u00e4`, `\ud83d\ude00`, "ä", "n", "x", "\n"})
	proptest.Check(t, func(t *rapid.T) {
		text := `"` + strings.Join(rapid.SliceOfN(part, 0, 8).Draw(t, "parts"), "") + rapid.SampledFrom([]string{`"`, ""}).Draw(t, "end")
		var want string
		err := json.NewDecoder(strings.NewReader(text)).Decode(&want)
		if got, ok := jsonmap.Unquote(text[:jsonmap.StringLen(text)]); ok != (err == nil) || got != want {
			t.Fatalf("%s gives %q, %v; want %q, %v", text, got, ok, want, err)
		}
	})
}

func FuzzUnquote(f *testing.F) {
	f.Add(`a\\\"\/\n\u00e4" b`)
	f.Fuzz(func(t *testing.T, text string) {
		text = `"` + text
		got, ok := jsonmap.Unquote(text[:jsonmap.StringLen(text)])
		var want string
		if json.NewDecoder(strings.NewReader(text)).Decode(&want) == nil && (!ok || utf8.ValidString(text) && got != want) {
			t.Errorf("%s gives %q, %v; want %q", text, got, ok, want)
		}
	})
}

func TestAStringIsQuotedAsEncodingJSONDoes(t *testing.T) {
	part := rapid.OneOf(rapid.String(), rapid.Map(rapid.Byte(), func(c byte) string { return string([]byte{c}) }),
		rapid.SampledFrom([]string{`"`, `\`, "<", "\b", "\f", "\n", "\r", "\t", "\x7f", "\u2028", "\u2029", "\ufffd"}))
	proptest.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(part).Draw(t, "parts"), "")
		if want, _ := jsonmap.Encode(text); string(jsonmap.Quote(text)) != string(want) {
			t.Fatalf("got %s, want %s", jsonmap.Quote(text), want)
		}
	})
}
