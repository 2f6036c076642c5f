package sandbox

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tongs/tongs/internal/workspace"
)

// gitSettings are what a sandbox needs of the person's, which may hold tokens.
type gitSettings struct {
	identity string   // as lines of a [user] section
	obeyed   []string // the hooks and further settings that they name, and the links on the way
}

// readGitSettings returns none if git is missing. It passes over those of a stranger's
// workspace, which could have git read any file for them.
func (v *view) readGitSettings(ctx context.Context, strangers bool) (g gitSettings, err error) {
	git := v.lookPath("git")
	if git == "" {
		return g, nil
	}
	var settings workspace.Git
	if strangers {
		settings, err = workspace.UsersGit(ctx, git, v.workspace)
	} else {
		settings, err = workspace.Workspace{}.ReadGit(ctx, git, v.workspace, "")
	}
	if err != nil {
		return g, fmt.Errorf("git cannot say where its hooks are (%w); see what `git config --list` says in the workspace", err)
	}
	if g.obeyed = trails(settings.Paths()); !strangers {
		v.namedIn = func(top string) []string { return trails(settings.Nested(ctx, git, top)) }
	}
	// Who the person is depends on the conditions of includes, which only git can judge.
	brief, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	cmd := exec.CommandContext(brief, git, "config", "--null", "--get-regexp", `^user\.(name|email)$`)
	if cmd.Dir = v.workspace; strangers {
		cmd.Dir = "/"
	}
	out, _ := cmd.Output() // without an identity, git inside says what is missing
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for entry := range strings.FieldsFuncSeq(string(out), func(c rune) bool { return c == 0 }) {
		key, value, _ := strings.Cut(strings.TrimPrefix(entry, "user."), "\n")
		g.identity += fmt.Sprintf("\t%s = \"%s\"\n", key, quote.Replace(value))
	}
	return g, nil
}

// trails returns where paths lead, and the links on the way.
func trails(paths []string) (all []string) {
	for _, path := range paths {
		links, target := workspace.Trail(path)
		all = append(append(all, links...), target)
	}
	return all
}

// gcSettings keep git gc away from other worktrees, which look deleted from inside and may be read-only.
const gcSettings = "[gc]\n\tworktreePruneExpire = never\n\treflogExpire = never\n\treflogExpireUnreachable = never\n"

// files returns git's settings for the empty home folder. It is told to ignore
// what is hidden, or git add would fail on it.
func (g gitSettings) files(v *view, s *survey) map[string]string {
	var ignore strings.Builder
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, " ", `\ `, "\n", "?")
	for path := range s.hidden {
		fmt.Fprintln(&ignore, "**"+literal.Replace(strings.TrimPrefix(path, v.workspace)))
	}
	return map[string]string{
		filepath.Join(v.home, ".gitconfig"):         gcSettings + "[user]\n" + g.identity,
		filepath.Join(v.home, ".config/git/ignore"): ignore.String(),
	}
}
