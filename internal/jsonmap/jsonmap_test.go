package jsonmap_test

import (
	"encoding/json"
	"strings"
	"testing"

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
