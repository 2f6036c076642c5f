//go:build integration && unix

package ignorerules

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
)

// Git is the reference for the syntax that the clients borrow.
func TestGitObeys(t *testing.T) {
	dir := t.TempDir()
	git := func(args ...string) error {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
		return cmd.Run()
	}
	if err := git("init"); err != nil {
		t.Fatal(err)
	}
	proptest.Check(t, func(t *rapid.T) {
		path := rapid.StringMatching(`([a\[\]() ]{1,3}/)?[aé#!*?\[\]\\(){} \t\n\r\x{202e}-]{1,6}`).Draw(t, "path")
		if err := os.WriteFile(filepath.Join(dir, ".gitignore"), []byte(For([]string{path})[1].Content), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := git("check-ignore", "--no-index", "./"+path); err != nil {
			t.Fatalf("not ignored: %v", err)
		}
	})
}
