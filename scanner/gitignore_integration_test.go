//go:build integration && unix

package scanner

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
)

func TestGitignoreAgreesWithGit(t *testing.T) {
	dir := t.TempDir()
	git := func(input string, args ...string) string {
		cmd := exec.Command("git", append([]string{"-c", "core.ignoreCase=false"}, args...)...)
		cmd.Dir, cmd.Stdin, cmd.Env = dir, strings.NewReader(input), []string{"HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		if err != nil && cmd.ProcessState.ExitCode() != 1 { // 1: nothing is ignored
			t.Fatal(err)
		}
		return string(out)
	}
	git("", "init")
	var names, contents []string
	for _, folder := range []string{"", "a/", "a/a/", "a/b/", "b/", "b/a/b/"} {
		for _, base := range []string{"x", "ax", "x.env", "#x", "!x", "x ", "[x]", "*", "-"} {
			names, contents = append(names, folder+base), append(contents, folder+base, token)
		}
	}
	if err := os.CopyFS(dir, files(contents...)); err != nil {
		t.Fatal(err)
	}
	segment := rapid.SampledFrom([]string{
		"a", "b", "x", "*", "**", "?", "?x", "*.env", "x*", "[ab]", "[!a]", "[a-x]x", "[[:alpha:]]", "[]x]", "[!-]",
		`\#x`, "#x", `\!x`, `x\ `, "x ", `\[x]`, `\*`, "[x", `[\x]`, `x\`,
	})
	line := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", "", "!", "/", "!/"}).Draw(t, "start") +
			strings.Join(rapid.SliceOfN(segment, 1, 3).Draw(t, "segments"), "/") +
			rapid.SampledFrom([]string{"\n", "\n", "/\n", "\r\n"}).Draw(t, "end")
	})
	proptest.Check(t, func(t *rapid.T) {
		for _, name := range []string{".git/info/exclude", ".gitignore", "a/.gitignore"} {
			text := strings.Join(rapid.SliceOfN(line, 0, 5).Draw(t, name), "")
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		ignored := strings.Split(git(strings.Join(names, "\x00"), "check-ignore", "--no-index", "--stdin", "-z"), "\x00")
		found, _ := scan(t, Options{}, os.DirFS(dir), ".")
		if len(found) != len(names) {
			t.Fatalf("%d findings in %d files", len(found), len(names))
		}
		for _, f := range found {
			if f.GitIgnored != slices.Contains(ignored, f.Path) {
				t.Fatalf("%q: ignored is %t, unlike in git", f.Path, f.GitIgnored)
			}
		}
	})
}
