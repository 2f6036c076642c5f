package firewall

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mask/detect"
)

// A file holds a known secret between any texts. It is served without it, line for line,
// and an edit that is accepted neither loses nor uncovers it.
func FuzzRedactAndEdit(f *testing.F) {
	f.Add("a.yaml", "port: 80\r\npassword: ", "\r\nhost: \xe9\r\n", "port: 80\n", "port: 81\nx: y\n", uint8(9))
	f.Add("a.json", `{"a":"`, `","b":"é"}`, `"a":"[hidden:k]","b"`, `"c":1,"a":"[hidden:k]","d"`, uint8(3))
	f.Add("a.ini", "[hidden:k]\nx = ", "\n", "x = [hidden:k]", "x = [hidden:", uint8(40))
	f.Add("a.py", "url = 'https://me:", "@example.com'\r", "url", "é", uint8(0))
	secret, sanitizer := testsecret.New("fuzz"), mask.New()
	if err := sanitizer.Learn("k", secret); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, name, before, after, from, to string, size uint8) {
		serve := func(text []byte) file {
			shown, err := (&Guard{sanitizer: sanitizer, detector: detect.Default()}).redact(t.Context(), []string{name}, text)
			if err != nil || strings.Contains(shown.text, secret) || !utf8.ValidString(shown.text) ||
				strings.Count(shown.text, "\n") != strings.Count(string(text), "\n") {
				t.Fatalf("%q is served as %q: %v", text, shown.text, err)
			}
			for _, run := range shown.kept {
				if string(text[run.In:][:run.Len]) != shown.text[run.Out:][:run.Len] {
					t.Fatalf("%q and %q differ in %+v", text, shown.text, run)
				}
			}
			return file{text: text, shown: shown}
		}
		old := serve([]byte(before + secret + after))
		if got := allPages(old.shown, 1+int(size)); got != old.shown.text {
			t.Fatalf("the pages of %q add up to %q", old.shown.text, got)
		}
		// The tools' arguments are JSON, and so UTF-8.
		next, err := old.replace(strings.ToValidUTF8(from, ""), strings.ToValidUTF8(to, ""))
		if err != nil || !serve(next.text).hides(next.secrets) {
			return
		}
		if strings.Count(string(next.text), secret) != 1 {
			t.Fatalf("%q became %q", old.text, next.text)
		}
	})
}

func allPages(r redacted, size int) string {
	var text strings.Builder
	for p := (Page{Truncated: true}); p.Truncated && text.Len() <= len(r.text); {
		p = r.page(Request{Offset: p.NextOffset, Column: p.NextColumn}, size)
		text.WriteString(p.Content)
	}
	return text.String()
}
