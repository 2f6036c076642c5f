package found

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// Whichever strings and numbers are hidden, each marker is paired with its own value.
func FuzzChanged(f *testing.F) {
	f.Add("{\n  \"a\": [1e+5, \"\\\\\", true],\n  \"b\": {\"name\": \"A\", \"value\": \"\\u00e9\"}\n}", uint64(0b11010110))
	f.Fuzz(func(t *testing.T, text string, chosen uint64) {
		if !json.Valid([]byte(text)) || strings.Contains(text, "hidden") {
			return
		}
		var want, got []string
		isString := false
		masked := replaceTokens(text, func(t token) bool {
			isString, chosen = text[t.start] == '"', chosen>>1|chosen<<63
			return chosen&1 != 0
		}, func(_, value string) string {
			if !isString {
				value = ""
			}
			marker := markerStart + strings.Repeat("a", len(want)+1) + "]"
			want = append(want, marker+value)
			return marker
		})
		Changed(masked, text, func(_, marker, value string) { got = append(got, marker+value) })
		if !slices.Equal(got, want) {
			t.Errorf("%s as %s: got %q, want %q", text, masked, got, want)
		}
	})
}
