package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"
)

// The reasons for refusing to write a file that may be read.
var (
	ErrObeyed  = errors.New("a file that other programs obey; choose another name")
	ErrProgram = errors.New("a program, which no tool may replace; choose another name")
)

// obeyed are patterns of files and folders, at any depth and in lower case.
var obeyed = strings.Fields(`
	.git git~1 .gitconfig .gitmodules .gitattributes .githooks .husky .hg .pre-commit-config.yaml lefthook.y*ml .lefthook*

	.github .gitlab .gitlab-ci.y*ml .gitea .forgejo .circleci .buildkite .woodpecker* .ci .travis.yml .drone.yml
	jenkinsfile azure-pipelines.y*ml bitbucket-pipelines.yml cloudbuild.y*ml buildspec.y*ml

	agent.md agents.md agents.*.md claude.md claude.*.md gemini.md qwen.md skill.md copilot-instructions.md
	.rules .cursorrules .windsurfrules .clinerules .roorules* .roomodes .goosehints .aider*

	mcp.json .mcp.json mcp_config.json .claude.json claude_desktop_config.json opencode.json*
	.agents .amazonq .claude .claude-plugin .cline .codeium .codex .continue .copilot .cursor .devin .gemini .junie .kiro .opencode .roo .windsurf
	.vscode *.code-workspace .idea .zed .devcontainer .devcontainer.json

	.envrc .direnv mise.toml .mise.toml .npmrc .yarnrc* .ssh .profile .bashrc .bash_profile .zshrc .zshenv .zprofile`)

// IsObeyed reports whether other programs take orders from the file at rel, a
// path relative to the workspace: version control, CI, agents, editors and shells.
// It goes by the name alone, so ask about a link and about its target.
func IsObeyed(rel string) bool {
	for segment := range strings.FieldsFuncSeq(rel, func(c rune) bool { return c == '/' || c == '\\' }) {
		name := fold(segment)
		if slices.ContainsFunc(obeyed, func(glob string) bool { return matches(glob, name) }) {
			return true
		}
	}
	return false
}

// matches rules out most names by their first letter, as a sandbox asks about every file.
func matches(glob, name string) bool {
	if suffix, ok := strings.CutPrefix(glob, "*"); ok {
		return strings.HasSuffix(name, suffix)
	}
	if name == "" || name[0] != glob[0] {
		return false
	}
	ok, _ := path.Match(glob, name)
	return ok
}

// fold drops what some file system ignores in a name: letter case, invisible
// characters, a stream's name, and final dots and spaces.
func fold(name string) string {
	name, _, _ = strings.Cut(name, ":")
	return strings.Map(func(c rune) rune {
		if unicode.Is(unicode.Cf, c) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(c))
	}, strings.TrimRight(name, ". "))
}

// obeys reports whether a write to name, which leads to rel, changes an obeyed file.
func (w Workspace) obeys(name, rel string) bool {
	if inside, err := filepath.Rel(w.dir, name); err == nil && filepath.IsLocal(inside) {
		name = inside
	}
	if IsObeyed(rel) || filepath.IsLocal(name) && IsObeyed(name) {
		return true
	}
	links, nested := w.linksAndRepositories()
	named, err := w.namedByGit(nested)
	isNamed := func(path string) bool {
		return slices.ContainsFunc(named, func(n string) bool { return isWithin(path, n) }) || w.isObeyedByRepository(path)
	}
	// CLAUDE.md and git's hooks are often links to files with ordinary names.
	leadsHere := func(link string) bool {
		if !IsObeyed(link) && !isNamed(link) {
			return false
		}
		target, err := w.Resolve(link)
		return err == nil && target != "." && isWithin(rel, target)
	}
	// If git cannot say where its hooks are, any file may be one.
	return err != nil || isNamed(rel) || slices.ContainsFunc(links, leadsHere)
}

// isObeyedByRepository finds the hooks and settings of a repository whose folder is not named .git.
func (w Workspace) isObeyedByRepository(rel string) bool {
	for ; rel != "."; rel = filepath.Dir(rel) {
		if IsObeyedInGitDir(filepath.Base(rel)) && isGitDir(w.Join(filepath.Dir(rel))) {
			return true
		}
	}
	return false
}

// HoldsPackages reports whether the named folder is for other people's packages, which
// bring CI files and test keys that nothing here obeys or must hide.
func HoldsPackages(name string) bool { return name == "node_modules" || name == "site-packages" }

// isWithin reports whether a relative path is, or lies under, another, in any letter case.
func isWithin(path, other string) bool {
	return other == "." || strings.HasPrefix(strings.ToLower(filepath.ToSlash(path)+"/"), strings.ToLower(filepath.ToSlash(other)+"/"))
}

// linksAndRepositories returns the workspace's links, and the tops of the working trees below its own.
func (w Workspace) linksAndRepositories() (links, nested []string) {
	_ = fs.WalkDir(os.DirFS(w.dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // no program of the user's can list it either
		}
		if e.IsDir() && (HoldsPackages(e.Name()) || strings.HasSuffix(name, ".git/objects")) {
			return fs.SkipDir
		}
		if e.Type()&fs.ModeSymlink != 0 {
			links = append(links, name)
		}
		if top, ok := strings.CutSuffix(name, "/.git"); ok {
			nested = append(nested, top)
		}
		return nil
	})
	return links, nested
}

// mustNameFile refuses a name that would not mean what its author thinks.
func mustNameFile(name string) error {
	switch slashed := filepath.ToSlash(name); {
	case strings.HasPrefix(slashed, "~"):
		return fmt.Errorf("%q starts with ~, which is not expanded; give a path in the workspace", name)
	case strings.HasSuffix(slashed, "/") || strings.HasSuffix(slashed, "/."):
		return fmt.Errorf("%q names a folder; add the file's name", name)
	}
	return nil
}

func isExecutable(info fs.FileInfo) bool {
	if runtime.GOOS == "windows" {
		return slices.Contains([]string{".exe", ".com", ".bat", ".cmd", ".ps1", ".dll"}, path.Ext(fold(info.Name())))
	}
	return info.Mode()&0o111 != 0
}
