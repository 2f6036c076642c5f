package found

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/iotest"
)

func watched(text string) (values []string) {
	WatchMarked(iotest.OneByteReader(strings.NewReader(text)), isMarked, func(name, value string) string {
		values = append(values, name+"="+value)
		return ""
	})
	return values
}

func TestWatchMarked(t *testing.T) {
	for text, want := range map[string]string{
		`{"b":"w","a":{"c":{"b":"x"},"b":"y\"\u00e9"}}`:                    `b=y"é`,
		BOM + `[{"a":[{"b":["x",12 ,null,true,"","***","[hidden:a]"]}]}]`:  "b=x b=12",
		`{"keys":{"x" : {"y":1}}}`:                                         "keys=x",
		"event: a\ndata: {\"a\":{\"b\":\"x\"}}\n\ndata: {\"a\":{\"b\":7}}": "b=x b=7",
		`{"a":{"b":"cut of`:        "b=cut of",
		"\x00" + `{"a":{"b":"x"}}`: "",
		`{"c":` + strings.Repeat(`{"a":`, 50) + "1" + strings.Repeat("}", 50) + `,"a":{"b":"x"}}`: "b=x",
	} {
		if got := strings.Join(watched(text), " "); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func FuzzWatchMarked(f *testing.F) {
	f.Add(`{"a":{"b":[1e+5,-2,"\\"]},"keys":{"x":0}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var replaced []string
		ReplaceFields(text, isMarked, func(name, value string) string {
			replaced = append(replaced, name+"="+value)
			return value
		})
		if got := watched(text); json.Valid([]byte(text)) && len(got) != len(replaced) {
			t.Errorf("%s: watched %q, but replaced %q", text, got, replaced)
		}
	})
}
