package envimport

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
)

// A savedEnv is a dotenv file, and what its author means by it.
type savedEnv struct {
	text     string
	encoding encoding.Encoding
	values   map[string]string
}

// drawEnv makes a file in which each variable named V_TOKEN… holds secret.
func drawEnv(t *rapid.T, secret string) savedEnv {
	pick := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, label) }
	f := savedEnv{values: map[string]string{}}
	for i := range rapid.IntRange(1, 6).Draw(t, "lines") {
		name, quote := pick("name", "V_TOKEN", "V_TOKEN_2", "V_PORT", "V_note"), pick("quote", "", "'", `"`, "`")
		alphabet := "aé7=$/:{"
		if quote != "" {
			alphabet += strings.ReplaceAll(" #\n\t'\"`", quote, "")
		}
		value := rapid.StringOfN(rapid.RuneFrom([]rune(alphabet)), 0, 8, -1).Draw(t, "value")
		if strings.HasPrefix(name, "V_TOKEN") {
			value = fmt.Sprint(secret, i, value)
		}
		f.values[name] = value
		f.text += pick("before", "", "\n", "# it's a note\n", "export ", "  ") + name + pick("equals", "=", " = ") +
			quote + value + quote + pick("after", "", " ", " # note") + "\n"
	}
	f.text = strings.ReplaceAll(strings.TrimSuffix(f.text, pick("last", "", "\n")), "\n", pick("ending", "\n", "\r\n", "\r"))
	f.encoding = rapid.SampledFrom([]encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM), unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM),
	}).Draw(t, "encoding")
	return f
}

func TestARewriteKeepsEveryValueAndAllElse(t *testing.T) {
	placeholder := regexp.MustCompile(`\{\{local://[^}]*\}\}`)
	proptest.Check(t, func(rt *rapid.T) {
		r, env := newRig(t), drawEnv(rt, key)
		saved, err := env.encoding.NewEncoder().String(env.text)
		r.must(err)
		f := r.save(".env", saved)
		r.must(r.copied(f).Rewrite(t.Context(), r.store))
		raw, err := os.ReadFile(f.Files[0].path)
		r.must(err)
		text, err := env.encoding.NewDecoder().String(string(raw))
		r.must(err)
		if got := r.loaded(".env"); !maps.Equal(got, env.values) || strings.Contains(text, key) {
			rt.Fatalf("%q became %q, which gave %q", env.text, text, got)
		}
		kept := placeholder.Split(text, -1)
		for i := range kept {
			kept[i] = regexp.QuoteMeta(kept[i])
		}
		if !regexp.MustCompile(`(?s)^` + strings.Join(kept, ".+") + `$`).MatchString(env.text) {
			rt.Fatalf("more than values changed from %q to %q", env.text, text)
		}
		if strings.Contains(env.text, key) {
			r.must(r.undo(f))
			r.holds(f, saved)
		}
	})
}
