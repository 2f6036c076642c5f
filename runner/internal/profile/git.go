package profile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/lazy"
	"github.com/tongs/tongs/runner/internal/gitconfig"
)

var (
	harmlessOptions = strings.Fields("--no-pager -P --no-optional-locks --literal-pathspecs --no-replace-objects --no-advice")
	harmlessSetting = lazy.Regexp(`(?i)^(user\.(name|email)|color\.[^=]+|advice\.\w+|core\.(quotepath|autocrlf|abbrev|longpaths)|init\.defaultbranch|` +
		`pull\.(rebase|ff)|push\.autosetupremote|rebase\.auto(stash|squash)|merge\.conflictstyle)=|^(commit|tag)\.gpgsign=false$|^core\.(editor=(true|:)|pager=(cat)?)$`)
)

// options reads those before the subcommand, and returns the rest.
func (r *Run) options() ([]string, error) {
	for args := r.Args; len(args) > 0; args = args[1:] {
		switch option := args[0]; {
		case !strings.HasPrefix(option, "-"), slices.Contains([]string{"--version", "-v", "--help", "-h"}, option):
			return args, nil
		case slices.Contains(harmlessOptions, option):
		case option == "-c" && len(args) > 1 && harmlessSetting().MatchString(args[1]):
			args = args[1:]
		case option == "-C" && len(args) > 1:
			args = args[1:]
			if err := r.inside(args[0]); err != nil {
				return nil, err
			}
			r.Dir = follow(r.Dir, args[0])
		default:
			option, _, _ = strings.Cut(option, "=")
			return nil, fmt.Errorf("%s before the subcommand is refused, as it can run another program or reach outside the workspace", option)
		}
	}
	return []string{"--help"}, nil
}

func (r Run) git(ctx context.Context) (Profile, error) {
	args, err := r.options()
	if err != nil {
		return Profile{}, err
	}
	sub := gitSubcommands[args[0]]
	p := Profile{Use: sub.use, Subcommand: args[0], Env: []string{"GIT_ALLOW_PROTOCOL=https:http:ssh:git"}}
	l, err := r.read(flagsOf(gitRefused, sub.flags), args[1:])
	if err == nil && p.Subcommand != "grep" { // whose pattern may look like a path
		err = r.inside(l.operands...)
	}
	if err != nil {
		return p, err
	}
	if p.Subcommand == "--version" || p.Subcommand == "version" {
		p.Use = Local
		return p, nil
	}

	repo := openRepository(ctx, r.Workspace, r.Program, r.Dir)
	if sub.use > Local {
		p.Elsewhere = l.unknown // any operand may then be the remote
		if err := r.checkRemotes(&p, repo.remotesOf(p.Subcommand, l)); err != nil {
			return p, err
		}
	}
	p.From = repo.sourceOf(p.Subcommand, l)
	if !sub.knows(l) || slices.ContainsFunc(changedBy(p.Subcommand, l), r.isObeyed) ||
		!r.confinesPrograms() && repo.runsPrograms(sub.hooks, p.Subcommand == "clone") {
		p.Use = Other
	}
	if p.Use == Proxied { // should a rule still lead to SSH, the push fails rather than pass unjudged
		p.Env = []string{"GIT_ALLOW_PROTOCOL=https:http"}
	}
	return r.pinned(p, repo, sub), nil
}

// unlisted matches a refspec that may reach beyond branches and tags: a pull or merge request, or a bare commit.
var unlisted = lazy.Regexp(`^\+?((refs/)?(pull/|merge-requests/|keep-around/|[^/:]*\*)|[0-9a-fA-F]{40})`)

func (r repository) sourceOf(subcommand string, l line) Source {
	isUnnamed := func(to remote) bool { return !to.configured && to.url != "." }
	switch fetches := slices.Contains([]string{"clone", "fetch", "pull"}, subcommand); {
	case gitSubcommands[subcommand].use == Other:
		return Unknown
	case fetches && len(l.operands) > 0 && (slices.ContainsFunc(r.remotesOf(subcommand, l), isUnnamed) || slices.ContainsFunc(l.operands, unlisted().MatchString)):
		return Strangers
	}
	return Project
}

func (r Run) confinesPrograms() bool { return r.Sandboxed && !r.HasHosts }

// changedBy returns the paths that a run names and would replace or remove.
func changedBy(subcommand string, l line) []string {
	switch {
	case subcommand == "clone" && len(l.operands) == 1:
		url := strings.TrimRight(strings.TrimSuffix(strings.TrimRight(l.operands[0], "/ "), ".git"), "/")
		return []string{url[strings.LastIndexAny(url, "/:")+1:]}
	case subcommand == "clone" && len(l.operands) > 1:
		return l.operands[1:]
	case slices.Contains([]string{"mv", "rm", "checkout", "restore"}, subcommand):
		return l.operands
	}
	return nil
}

// pinned keeps a run that is not judged as a write from starting an editor, from taking files
// that an agent has written for a repository, and from running a hook that it checks out itself.
func (r Run) pinned(p Profile, repo repository, sub subcommand) Profile {
	if p.Use == Other {
		return p
	}
	p.Env = append(p.Env, "GIT_EDITOR=:", "GIT_SEQUENCE_EDITOR=:")
	p.Config = append(p.Config, gitconfig.Setting{Key: "safe.bareRepository", Value: "explicit"})
	if sub.hooks != "" && !r.confinesPrograms() && len(repo.values("core.hookspath", "")) > 0 {
		p.Config = append(p.Config, gitconfig.Setting{Key: "core.hooksPath", Value: os.DevNull})
	}
	return p
}

var errHelper = errors.New("a remote that runs a helper program is refused; use an https:// or SSH one")

// checkRemotes leaves a run its use only if the proxy sees all of it.
func (r Run) checkRemotes(p *Profile, remotes []remote) error {
	if len(remotes) == 0 || len(r.Origins) == 0 && p.Use == Proxied {
		p.Use = Other
	}
	for _, to := range remotes {
		seen := proxied(to.url, r.Origins) != ""
		p.Elsewhere = p.Elsewhere || !to.configured || !seen && len(r.Origins) > 0
		path, isPath := strings.CutPrefix(to.url, "file://")
		switch {
		case helper().MatchString(to.url):
			return errHelper
		case isPath || !network().MatchString(to.url):
			if err := r.inside(path); err != nil || isPath && strings.Contains(path, "%") {
				return fmt.Errorf("the remote %q is refused, as it lies outside the workspace", to.url)
			}
			p.Use, p.Env = Other, []string{p.Env[0] + ":file"}
		case !seen && (len(r.Origins) > 0 || !to.configured):
			p.Use = Other
		}
	}
	return nil
}
