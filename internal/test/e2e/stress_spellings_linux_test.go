//go:build integration

package e2e

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"html"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/tongs/tongs/internal/test/testsecret"
)

// spellings returns a value as programs commonly write it.
func spellings(value string) []string {
	wrapped := regexp.MustCompile(`.{1,16}`).ReplaceAllString(value, "$0\r\n")
	return []string{
		value, inJSON(value), inJSON(inJSON(value)), url.QueryEscape(value), html.EscapeString(value), strings.ToUpper(value), wrapped,
		hex.EncodeToString([]byte(value)), fmt.Sprintf("% X", value),
		base64.StdEncoding.EncodeToString([]byte(value)),
		base64.StdEncoding.EncodeToString([]byte("u:" + value)),
		base64.RawURLEncoding.EncodeToString([]byte("user" + value)),
	}
}

// awkward returns a secret that every kind of quoting changes.
func awkward(seed string) string {
	value := testsecret.New(seed)
	return value[:20] + `"&+/ \'<` + value[20:]
}

var lineEscapes = regexp.MustCompile(`\\+(?:[nrt]|u00[0-2][0-9a-f])`)

// skeleton keeps the letters and digits, in one case. That undoes wrapping, separators, quoting and UTF-16.
func skeleton(text string) string {
	return strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// traces returns what shows that either end of a value has got out: its 20 bytes, plain,
// in hex, and in base64 at each offset. This search owes nothing to package mask.
func traces(value string) (found []string) {
	n := min(20, len(value))
	for _, end := range []string{value[:n], value[len(value)-n:]} {
		found = append(found, skeleton(end), hex.EncodeToString([]byte(end)))
		for offset := range 3 {
			rest := end[offset:]
			found = append(found, skeleton(base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3]))))
		}
	}
	return found
}

// leaks names the secrets of which text shows a trace, each with what stands before it.
func leaks(secrets map[string]string, text string) (found []string) {
	views := skeleton(text) + " " + skeleton(lineEscapes.ReplaceAllString(text, ""))
	for name, value := range secrets {
		for _, trace := range traces(value) {
			if at := strings.Index(views, trace); at >= 0 {
				found = append(found, name+", after "+views[max(0, at-120):at])
				break
			}
		}
	}
	return found
}

func (u *user) search(place, text string) {
	u.t.Helper()
	for _, leak := range leaks(u.secrets, text) {
		u.t.Errorf("%s shows the secret %s", place, leak)
	}
}

// searchFiles searches the names and contents of the user's files, but for those where secrets were put.
func (u *user) searchFiles(planted func(name string) bool) {
	u.t.Helper()
	for _, dir := range []string{u.home, u.workspace} {
		must(u.t, filepath.WalkDir(dir, func(name string, d fs.DirEntry, err error) error {
			if err == nil && d.Type().IsRegular() && !planted(name) {
				data, _ := os.ReadFile(name) // a temporary one may have gone
				u.search(name, name+"\n"+string(data))
			}
			return nil
		}))
	}
}

func TestStressTheSearchSeesEverySpelling(t *testing.T) {
	secrets := map[string]string{"key": awkward("key")}
	utf16 := strings.Join(strings.Split(secrets["key"], ""), "\x00")
	for _, spelled := range append(spellings(secrets["key"]), utf16, secrets["key"][:24]) {
		for _, text := range []string{spelled, inJSON(spelled), inJSON(inJSON(spelled))} {
			if len(leaks(secrets, "before "+text+" after")) != 1 {
				t.Errorf("nothing is found in %s", text)
			}
		}
	}
	if found := leaks(secrets, strings.Join(spellings(awkward("other")), "\n")); found != nil {
		t.Errorf("found %q in another value", found)
	}
}
