package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/tongs/tongs/internal/test/testsecret"
)

// received returns the variables named V_… that a program gets from a file.
func (u *user) received(envFile string) map[string]string {
	dump := envFile + ".environ" // a file, as output is masked
	u.tongs("", "run", "--env-file", envFile, "--", "dd", "if=/proc/self/environ", "of="+dump)
	environ, err := os.ReadFile(dump)
	must(u.t, err)
	values := map[string]string{}
	for variable := range strings.SplitSeq(string(environ), "\x00") {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "V_") {
			values[name] = value
		}
	}
	return values
}

func TestProgramsGetTheSameValuesAfterAnImport(t *testing.T) {
	u, secret := newUser(t), testsecret.New("import")
	text := strings.ReplaceAll("# it's a note\r\nexport V_TOKEN = <>é$a # live\r\nV_TOKEN_2='<>\r\n\"#'\r\nV_PORT=\"8\\t0\"", "<>", secret)
	want := map[string]string{"V_TOKEN": secret + "é$a", "V_TOKEN_2": secret + "\n\"#", "V_PORT": "8\t0"}
	for _, saving := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)} {
		path := filepath.Join(t.TempDir(), ".env")
		saved, err := saving.NewEncoder().Bytes([]byte(text))
		must(t, err)
		must(t, os.WriteFile(path, saved, 0o600))
		before := u.received(path)
		u.tongs("", "secret", "import", path, "--rewrite", "--loader", "python-dotenv")
		saved, err = os.ReadFile(path)
		must(t, err)
		rewritten, err := saving.NewDecoder().String(string(saved))
		must(t, err)
		if after := u.received(path); !maps.Equal(before, want) || !maps.Equal(after, want) || strings.Contains(rewritten, secret) {
			t.Errorf("programs got %q before, and %q from %q", before, after, rewritten)
		}
	}
}
