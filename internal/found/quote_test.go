package found

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestQuoter(t *testing.T) {
	const m = "[hidden:a b]"
	for _, c := range []struct {
		text, want string
	}{
		{`{"a":M,"b":[1,-12M.5e3,M],"c":"M \"M\\","d": M}`, `{"a":"M","b":[1,"-12M.5e3","M"],"c":"M \"M\\","d": "M"}`},
		{"M\nM", "\"M\"\n\"M\""},
		{`[[1],true] 12`, `[[1],true] 12`},
		{"data: a \" M\n\ndata: {\"a\":M}\n\ndata: M\n", "data: a \" M\n\ndata: {\"a\":\"M\"}\n\ndata: M\n"},
		{"data: if a {\r\n\r\ndata: M [ \"\n\ndata: M\n", "data: if a {\r\n\r\ndata: M [ \"\n\ndata: M\n"},
	} {
		var out strings.Builder
		q := Quoter{To: &out, Events: true}
		for _, char := range c.text {
			_, _ = q.Write([]byte(strings.ReplaceAll(string(char), "M", m)))
		}
		if err := q.Close(); err != nil || out.String() != strings.ReplaceAll(c.want, "M", m) {
			t.Errorf("%s: got %s, %v", c.text, &out, err)
		}
	}
}

func FuzzQuoter(f *testing.F) {
	f.Add(`{"a":[1e+5,-1.775,"\\","[hidden:a]"]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if got := KeepJSON(text, "{}"); got != text && (json.Valid([]byte(text)) || !strings.Contains(text, markerStart)) {
			t.Errorf("%s became %s", text, got)
		}
		if masked := strings.ReplaceAll(text, "77", "[hidden:a]"); json.Valid([]byte(text)) && isJSON(text) && !strings.Contains(text, `\u`) && len(text) < maxWord/8 {
			if got := KeepJSON(masked, text); !json.Valid([]byte(got)) {
				t.Errorf("%s became %s", masked, got)
			}
		}
	})
}
