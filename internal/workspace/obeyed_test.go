package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
)

func TestObeyedAtAnyDepthInAnySpelling(t *testing.T) {
	names := strings.Fields(`.git .git/config .git/hooks/pre-commit .github/workflows/ci.yml .gitlab-ci.yml
		AGENTS.md CLAUDE.md CLAUDE.local.md .cursor/mcp.json .claude/settings.json .mcp.json .vscode/tasks.json .envrc app.code-workspace`)
	proptest.Check(t, func(t *rapid.T) {
		name := strings.Map(func(c rune) rune {
			return rapid.SampledFrom([]rune(strings.ToUpper(string(c))+strings.ToLower(string(c)))).Draw(t, "letter")
		}, rapid.SampledFrom(names).Draw(t, "name"))
		name = rapid.StringMatching(`([a-z]{1,5}[/\\]){0,3}`).Draw(t, "folder") + name +
			rapid.SampledFrom([]string{"", ".", " ", "::$DATA", "\u200c"}).Draw(t, "ignored")
		if !IsObeyed(name) {
			t.Fatalf("%q is not obeyed", name)
		}
	})
	for name := range strings.FieldsSeq(". README.md github/issues.json .gitignore repo.git.zip my-agents.md claude/reply.json") {
		if IsObeyed(name) {
			t.Errorf("%q is obeyed", name)
		}
	}
}

func TestWritesThatAreRefused(t *testing.T) {
	w := layout(t)
	program := "tool"
	if runtime.GOOS == "windows" {
		program += ".exe"
	}
	must(t, errors.Join(os.WriteFile(program, nil, 0o700), os.Mkdir(".git", 0o700), os.Symlink(program, "to-tool"),
		os.Symlink(".git", "plain"), os.Symlink("notes.md", "CLAUDE.md"), os.Symlink("file", filepath.Join("sub", "AGENTS.md"))))
	for want, names := range map[string][]string{
		ErrProgram.Error(): {program, "to-tool"},
		ErrObeyed.Error():  {".git/config", "plain/config", "CLAUDE.md", "notes.md", "sub/AGENTS.md", filepath.Join(w.dir, "sub", "AGENTS.md")},
		"not expanded":     {"~/x", "~"},
		"names a folder":   {"new/", "new/."},
	} {
		for _, name := range names {
			for _, err := range []error{w.CanWrite(name), w.Write(name, text("x"))} {
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("%q: got %v, want %q", name, err, want)
				}
			}
		}
	}
	must(t, w.Write("notes.md.bak", text("x")))
}
