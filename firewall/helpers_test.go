package firewall_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tongs/tongs/firewall"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
)

var (
	known  = testsecret.New("known") // to the sanitizer, as local://key
	random = testsecret.New("random")
	weak   = "Summer" + "2024!"
)

func armour(label string) string {
	line := func(seed string) string { return testsecret.From(seed, testsecret.Alnum, 64) + "\n" }
	return "-----BEGIN " + label + "-----\n" + line("a") + line("b") + line("c") + "-----END " + label + "-----\n"
}

// A rig is a guard over a fresh workspace.
type rig struct {
	*firewall.Guard
	t      *testing.T
	dir    string
	masker *mask.Masker
}

func newRig(t *testing.T, cfg firewall.Config) rig {
	t.Helper()
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	cfg.Workspace = cmp.Or(cfg.Workspace, t.TempDir())
	masker := mask.New()
	must(t, masker.Learn("local://key", known))
	guard, err := firewall.New(masker, cfg)
	must(t, err)
	return rig{guard, t, cfg.Workspace, masker}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r rig) write(name, content string) {
	r.t.Helper()
	path := filepath.Join(r.dir, name)
	must(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(r.t, os.WriteFile(path, []byte(content), 0o600))
}

func (r rig) read(name string) (firewall.Page, error) {
	return r.Read(r.t.Context(), firewall.Request{Path: name})
}

// try writes a file and reads it back.
func (r rig) try(name, content string) (firewall.Page, error) {
	r.t.Helper()
	r.write(name, content)
	return r.read(name)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want one with %q", err, part)
		}
	}
}
