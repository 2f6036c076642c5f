package profile

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/lazy"
	"github.com/tongs/tongs/internal/workspace"
	"github.com/tongs/tongs/runner/internal/gitconfig"
)

// programKeys are the settings that name a program which git runs with no terminal, or that move the working tree.
const programKeys = `core\.(fsmonitor|sshcommand|gitproxy|askpass|alternaterefscommand|worktree)|diff\.(external|.*\.(command|textconv))|` +
	`filter\..*\.(clean|smudge|process)|merge\..*\.driver|gpg\.(.*\.)?(program|defaultkeycommand)|trailer\..*\.(cmd|command)|` +
	`remote\..*\.(uploadpack|receivepack|vcs)|credential\.(.*\.)?helper|hook\..*\.command|submodule\..*\.update`

const remoteKeys = `remote\.(pushdefault|.*\.(push)?url)|branch\..*\.(push)?remote|url\..*\.(push)?insteadof|remotes\..*|(http|remote)\..*\.proxy`

var (
	namesProgram = lazy.Regexp(`^(` + programKeys + `)$`)
	// builtIn matches the values that name no program of the workspace's.
	builtIn = lazy.Regexp(`^(|true|false|git-lfs [\w% -]+|store|cache|osxkeychain|manager|libsecret|checkout|rebase|merge|none)$`)

	helper  = lazy.Regexp(`^[A-Za-z0-9+.-]*::`)
	network = lazy.Regexp(`^([A-Za-z][A-Za-z0-9+.-]*://|[^/\\]{2,}:)`)
	// ssh captures the host and the path, in either spelling.
	ssh = lazy.Regexp(`^(?:(?:git\+ssh|ssh\+git|ssh)://(?:[^@/]+@)?([^:/@]+)(?::\d+)?/|(?:[^@/:]+@)?([^:/@]+):/?)([^/].*)$`)
)

// A repository is what git's settings say of the one around a folder.
type repository struct {
	workspace.Git
	err error
}

func openRepository(ctx context.Context, w workspace.Workspace, git, dir string) repository {
	g, err := w.ReadGit(ctx, git, dir, programKeys+"|"+remoteKeys)
	return repository{g, err}
}

// runsPrograms reports whether git may run one that the repository names, or one of the hooks.
func (r repository) runsPrograms(hooks string, needsNone bool) bool {
	if r.err != nil || r.Bare || len(r.Dirs) == 0 && !needsNone {
		return true
	}
	if slices.ContainsFunc(r.Settings, func(s workspace.GitSetting) bool {
		return s.Own && namesProgram().MatchString(s.Key) && !builtIn().MatchString(s.Value)
	}) {
		return true
	}
	runs := regexp.MustCompile(strings.TrimSuffix(anyHook+"|"+hooks, "|"))
	return slices.ContainsFunc(r.Hooks(), func(name string) bool { return !strings.Contains(name, ".") && runs.MatchString(name) })
}

// values returns those of the keys that start and end so.
func (r repository) values(prefix, suffix string) (values []string) {
	for _, s := range r.Settings {
		if strings.HasPrefix(s.Key, prefix) && strings.HasSuffix(s.Key, suffix) {
			values = append(values, s.Value)
		}
	}
	return values
}

type remote struct {
	// spelled is the URL before insteadOf has been applied.
	spelled, url string
	configured   bool
}

// remotesOf returns every URL that a run may reach.
func (r repository) remotesOf(subcommand string, l line) (remotes []remote) {
	names := l.operands[:min(len(l.operands), 1)]
	if len(names) == 0 {
		names = slices.Concat(r.values("branch.", "remote"), r.values("remote.pushdefault", ""))
		names = append(slices.DeleteFunc(names, func(name string) bool { return name == "." }), r.fallback()...)
	}
	_, all := l.values["--all"]
	for _, name := range names {
		urls := slices.Concat(r.values("remote."+name+".url", ""), r.values("remote."+name+".pushurl", ""))
		if all && subcommand != "push" || len(r.values("remotes."+name, "")) > 0 {
			urls = r.values("remote.", "url")
		}
		if len(urls) == 0 || subcommand == "clone" {
			remotes = append(remotes, r.rewritten(name, false)...)
			continue
		}
		for _, u := range urls {
			remotes = append(remotes, r.rewritten(u, true)...)
		}
	}
	return remotes
}

// fallback names the remotes that git may take where no setting names one.
func (r repository) fallback() (names []string) {
	if len(r.values("remote.origin.", "url")) > 0 || len(r.values("remote.", ".url")) == 0 {
		return []string{"origin"}
	}
	for _, s := range r.Settings {
		rest, isRemote := strings.CutPrefix(s.Key, "remote.")
		if name, isURL := strings.CutSuffix(rest, ".url"); isRemote && isURL {
			names = append(names, name)
		}
	}
	return names
}

// rewritten returns what a fetch and a push make of a URL.
func (r repository) rewritten(spelled string, configured bool) (remotes []remote) {
	for _, suffix := range []string{".insteadof", ".pushinsteadof"} {
		to, longest := remote{spelled, spelled, configured}, 0
		for _, s := range r.Settings {
			base, isRule := strings.CutSuffix(s.Key, suffix)
			if rest, fits := strings.CutPrefix(spelled, s.Value); isRule && fits && len(s.Value) > longest {
				to.url, longest = strings.TrimPrefix(base, "url.")+rest, len(s.Value)
			}
		}
		if longest > 0 || remotes == nil {
			remotes = append(remotes, to)
		}
	}
	return remotes
}

// proxied returns the URL by which a remote is reached through the proxy, or "" if it lies on none of origins.
func proxied(remote string, origins []*url.URL) string {
	overSSH := ssh().FindStringSubmatch(remote)
	u, err := url.Parse(remote)
	for _, origin := range origins {
		switch {
		case overSSH != nil && strings.EqualFold(strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(overSSH[1]+overSSH[2]), "."), "ssh."), origin.Hostname()):
			return origin.String() + "/" + overSSH[3]
		case err == nil && u.Scheme == origin.Scheme && strings.EqualFold(u.Host, origin.Host):
			return remote
		}
	}
	return ""
}

// Reroute returns the settings that send git through proxy where its own would lead past it.
//
// Those are a proxy for one URL or remote, and each SSH remote on one of origins: of the repository that
// the run is in, and among args. Each rule names a whole URL, as git heeds the longest, and the person
// may have one that leads to SSH.
func Reroute(ctx context.Context, dir string, args []string, origins []*url.URL, proxy string, w workspace.Workspace) (settings []gitconfig.Setting) {
	git := w.FindGit()
	if git == "" {
		return nil
	}
	for rest := args; len(rest) > 1 && strings.HasPrefix(rest[0], "-"); rest = rest[1:] {
		if rest[0] == "-C" {
			dir = follow(dir, rest[1])
		}
		if rest[0] == "-C" || rest[0] == "-c" {
			rest = rest[1:]
		}
	}
	repo := openRepository(ctx, w, git, dir)
	for _, s := range repo.Settings {
		if strings.HasSuffix(s.Key, ".proxy") && proxy != "" {
			settings = append(settings, gitconfig.Setting{Key: s.Key, Value: proxy})
		}
	}
	for _, spelled := range append(repo.values("remote.", "url"), args...) {
		remotes := repo.rewritten(spelled, true)
		to := proxied(remotes[0].url, origins)
		if to != "" && (to != spelled || to != remotes[0].url || len(remotes) > 1) {
			settings = append(settings, gitconfig.Setting{Key: "url." + to + ".insteadOf", Value: spelled},
				gitconfig.Setting{Key: "url." + to + ".pushInsteadOf", Value: spelled})
		}
	}
	return settings
}
