package scanner

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
	"github.com/tongs/tongs/internal/test/testsecret"
)

func inUTF16(text string, bigEndian bool) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if bigEndian {
			unit = unit<<8 | unit>>8
		}
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

func privateKey() string {
	body := ""
	for i := range 20 {
		body += testsecret.From(fmt.Sprint(i), testsecret.Alnum, 64) + "\n"
	}
	return "-----BEGIN RSA PRIVATE" + " KEY-----\n" + body + "-----END RSA PRIVATE" + " KEY-----\n"
}

func TestSavedAnyWay(t *testing.T) {
	text := "# café\nDB_PASSWORD=Autumn" + "2031!\n\n# é " + token + "\n" + privateKey()
	want, _ := scanText(t, Options{}, "prod.env", text)
	if equal(t, len(want), 3); t.Failed() {
		return
	}
	equal(t, places(want[:2]), []string{"prod.env:2:13", "prod.env:4:5"})
	equal(t, []int{want[1].EndLine, want[1].EndColumn}, []int{4, 5 + len(token)})
	if want[2].EndLine < 25 {
		t.Errorf("the key ends on line %d", want[2].EndLine)
	}
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	for name, saved := range map[string]string{
		"CRLF": crlf, "CR": strings.ReplaceAll(text, "\n", "\r"), "BOM": "\uFEFF" + text,
		"UTF-16LE": inUTF16("\uFEFF"+crlf, false), "UTF-16BE": inUTF16("\uFEFF"+text, true),
		"Latin-1": strings.ReplaceAll(text, "é", "\xe9"),
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := scanText(t, Options{}, "prod.env", saved)
			equal(t, got, want)
		})
	}
}

func TestLateNULIsStillText(t *testing.T) {
	found, _ := scanText(t, Options{}, "log", strings.Repeat("\n", headSize)+"\x00 "+token)
	equal(t, places(found), []string{"log:8001:3"})
}

// Secrets crowd around the end of the first core and of the first window.
func TestNothingIsLostAtAnEdge(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		filler := rapid.SampledFrom([]string{" ", "....\n", "....\r\n", "......\r", "...€😀"}).Draw(t, "filler")
		edge := rapid.SampledFrom([]int{coreSize + margin, coreSize + 2*margin}).Draw(t, "edge")
		lead := edge - rapid.IntRange(0, 90).Draw(t, "before")
		text := strings.Repeat(" ", lead%len(filler)) + strings.Repeat(filler, lead/len(filler))
		line, column := 1, 1+utf8.RuneCountInString(text)
		if strings.ContainsAny(filler, "\r\n") {
			line, column = 1+lead/len(filler), 1
		}
		var want []string
		for range 4 {
			want = append(want, fmt.Sprintf("a:%d:%d", line, column))
			text, column = text+token+" €", column+len(token)+2
		}
		text += strings.Repeat(" ", rapid.SampledFrom([]int{0, margin, 2 * margin}).Draw(t, "after"))
		found, summary := scanText(t, Options{}, "a", text)
		if got := places(found); !slices.Equal(got, want) || summary.Bytes != int64(len(text)) {
			t.Fatalf("%v in %d bytes, want %v in %d", got, summary.Bytes, want, len(text))
		}
	})
}

func TestManyWindows(t *testing.T) {
	const keys = 300
	block := strings.Repeat(".\n", 5000) + privateKey()
	found, _ := scanText(t, Options{}, "a", strings.Repeat(block, keys))
	equal(t, len(found), keys)
	seen := map[string]bool{}
	for i, f := range found {
		equal(t, f.Line, found[0].Line+i*strings.Count(block, "\n"))
		seen[f.Fingerprint] = true
	}
	equal(t, len(seen), keys)
}

func TestAHeaderNamesTheColumnsOfEveryWindow(t *testing.T) {
	const rows = 2 * coreSize / 128
	text := "note,password\n" + strings.Repeat(strings.Repeat(".", 126)+",\n", rows) + "last,Autumn" + "2031!\n"
	found, _ := scanText(t, Options{}, "users.csv", text)
	equal(t, places(found), []string{fmt.Sprintf("users.csv:%d:6", rows+2)})
}
