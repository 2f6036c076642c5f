//go:build integration

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The checks are in drive.mjs, where each client's own view of a reply can be seen.
func TestTypeScriptClients(t *testing.T) {
	dir, err := filepath.Abs("testdata/clients")
	must(t, err)
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		t.Fatalf("the npm clients are not installed; run make test: %v", err)
	}
	for _, c := range []struct{ client, protocol string }{
		{"sdk", "2025-11-25"},
		{"client", "2026-07-28"},
	} {
		t.Run(c.client+"_"+c.protocol, func(t *testing.T) {
			t.Parallel()
			u := newReadyUser(t)
			out := u.run("", "node", filepath.Join(dir, "drive.mjs"), c.client, binary(t, "cmd/tongs"))
			if !strings.Contains(out, "passed on protocol "+c.protocol+"\n") {
				t.Errorf("want protocol %s, got:\n%s", c.protocol, out)
			}
			u.tongs("", "audit", "verify")
		})
	}
}
