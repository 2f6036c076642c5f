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

func TestMarksApplyToXML(t *testing.T) {
	long := "<c>" + strings.Repeat("long ", maxToken) + "</c>"
	for _, c := range []struct{ text, want, values string }{
		{`<?xml version="1.0"?><r><b>w</b><a><_c/><b>x&amp;y</b><c><b>z</b></c></a></r>`, `<?xml version="1.0"?><r><b>w</b><a><_c/><b>M</b><c><b>z</b></c></a></r>`, "b=x&y"},
		{BOM + "\n<s:a><s:b>\n x\n</s:b><b> </b></s:a>", BOM + "\n<s:a><s:b>M</s:b><b> </b></s:a>", "b=x"},
		{`<a c=">" b = 'x"'><!-- </a> --><b><![CDATA[<y>&lt;]]></b></a>`, `<a c=">" b = 'M'><!-- </a> --><b>M</b></a>`, `b=x" b=<y>&lt;`},
		{`<br /><i>Warning</i>: "x" is unset<br />{"a":{"b":"y"}}`, `<br /><i>Warning</i>: "x" is unset<br />{"a":{"b":"M"}}`, "b=y"},
		{"<a>" + long + "<b>cut of", "<a>" + long + "<b>M", "b=cut of"},
	} {
		var replaced []string
		got := ReplaceMarked(c.text, isMarked, func(name, value string) string {
			replaced = append(replaced, name+"="+value)
			return "M"
		})
		if got != c.want || strings.Join(replaced, " ") != c.values {
			t.Errorf("%.200s: got %.200s, for %q", c.text, got, replaced)
		}
		if got := strings.Join(watched(strings.Replace(c.text, long, "", 1)), " "); got != c.values {
			t.Errorf("%.200s: watched %s", c.text, got)
		}
	}
}

func FuzzXMLStaysAsItIs(f *testing.F) {
	f.Add(`<a b="x" 'c'='"'><b>y<![CDATA[z]]><!-- --></b></a><`)
	f.Fuzz(func(t *testing.T, text string) {
		if got := ReplaceMarked(text, isMarked, func(_, value string) string { return value }); got != text {
			t.Errorf("%s became %s", text, got)
		}
	})
}

func TestAMarkerIsNotWrittenAsAValueInXML(t *testing.T) {
	for text, refused := range map[string]bool{
		`<?xml version="1.0"?><a><b>M</b></a>`: true,
		"<a>\n <b>\n  M\n </b>\n</a>":          true,
		`<a c="1" b='M'/>`:                     true,
		`<a><![CDATA[M]]></a>`:                 true,
		`<note>rotate M today</note>`:          false,
		`<p>It is <code>M</code></p>`:          false,
		`It is <code>M</code>`:                 false,
	} {
		if _, err := new(Session).Restore(strings.Replace(text, "M", "[hidden:found://1-b]", 1)); (err != nil) != refused {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestALongKeyIsNotReadWholeForEachValue(t *testing.T) {
	key := "a" + strings.Repeat("x", 8*maxKey) + "z"
	marks := func(path []string, isKey bool) bool {
		at := strings.Join(path, "")
		return !isKey && len(at) <= maxKey && strings.HasPrefix(at, "a") && strings.HasSuffix(at, "z")
	}
	for _, text := range []string{`{"` + key + `":[1]}`, "<" + key + ">1"} {
		hidden := 0
		count := func(_, value string) string { hidden++; return value }
		ReplaceMarked(text, marks, count)
		if WatchMarked(strings.NewReader(text), marks, count); hidden != 2 {
			t.Errorf("%.9s: hidden %d times", text, hidden)
		}
	}
}
