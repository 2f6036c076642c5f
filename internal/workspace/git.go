package workspace

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Git runs hooks and reads further settings from wherever its settings say, so those places
// are obeyed whatever their names. Only git parses its files as git does, so it is asked, but
// about one file at a time, which is opened here: an agent may have had a pipe included, such
// as the one for audit events, to drain it.

// maxGitFiles also ends a circle of includes.
const maxGitFiles = 100

// IsGitDir goes by content, as git does: the folder of a submodule, of a worktree
// or of a bare repository can have any name.
func IsGitDir(dir string, entries []fs.DirEntry) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), name) })
	}
	return strings.EqualFold(filepath.Base(dir), ".git") || has("HEAD") && (has("objects") || has("commondir"))
}

// IsObeyedInGitDir reports whether the named entry of such a folder decides what git runs.
func IsObeyedInGitDir(name string) bool {
	return slices.Contains([]string{"config", "config.worktree", "commondir", "hooks"}, fold(name))
}

// Git is what git's settings say for one working tree.
type Git struct {
	// Settings holds those that were asked for, and those that name hooks and included files.
	Settings []GitSetting
	// Dirs are the repository's folders. Bare tells that the tree is itself one.
	Dirs []string
	Bare bool

	tops, included []string
	// open is the only way to a path that the repository names.
	open opener
}

type opener = func(string, int, fs.FileMode) (*os.File, error)

// openForGit has no file outside a stranger's workspace, just as their sandbox has none.
func (w Workspace) openForGit(name string, flag int, perm fs.FileMode) (*os.File, error) {
	if !w.stranger {
		return os.OpenFile(name, flag, perm)
	}
	root, err := os.OpenRoot(w.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if rel, inside := strings.CutPrefix(name, w.dir); inside && (rel == "" || os.IsPathSeparator(rel[0])) {
		if f, err := root.OpenFile("."+rel, flag, perm); err == nil {
			return f, nil
		}
	}
	return nil, fs.ErrNotExist
}

// list returns nothing for a folder that is missing.
func (g Git) list(dir string) []fs.DirEntry {
	f, err := g.open(under(dir, "."), readNow, 0) // so never a pipe or a device
	if err != nil {
		return nil
	}
	defer f.Close()
	entries, _ := f.ReadDir(-1) // git finds no more either
	return entries
}

// A GitSetting has its key as git prints it. Own tells that it is the repository's, not the user's or the system's.
type GitSetting struct {
	Key, Value string
	Own        bool
}

// ReadGit reads the settings for the working tree at dir whose keys match a pattern: the system's,
// the user's and those of the repository that dir is in. An includeIf counts whatever its condition.
func (w Workspace) ReadGit(ctx context.Context, git, dir, keys string) (Git, error) {
	g := Git{open: w.openForGit}
	err := g.read(ctx, git, keys, append([]source{{}}, g.find(dir)...))
	return g, err
}

// UsersGit is [Workspace.ReadGit] for the system's and the user's settings alone.
func UsersGit(ctx context.Context, git, dir string) (Git, error) {
	g := Git{tops: []string{dir}}
	err := g.read(ctx, git, "", []source{{}})
	return g, err
}

// A source is a file of settings, or with no name the system's and the user's.
type source struct {
	file string
	own  bool
}

func (g *Git) read(ctx context.Context, git, keys string, sources []source) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for i := 0; i < len(sources); i++ {
		if i == maxGitFiles {
			return errors.New("its settings include too many files")
		}
		out, err := g.ask(ctx, git, sources[i], keys)
		if err != nil {
			return err
		}
		for fields := strings.Split(out, "\x00"); len(fields) > 1; fields = fields[2:] {
			origin, ok := strings.CutPrefix(fields[0], "file:")
			if !ok {
				origin = sources[i].file
			}
			key, value, _ := strings.Cut(fields[1], "\n")
			g.Settings = append(g.Settings, GitSetting{key, value, sources[i].own})
			if strings.HasPrefix(key, "include") && value != "" && value != os.DevNull {
				folder, _ := filepath.Split(origin)
				g.included, sources = append(g.included, under(folder, value)), append(sources, source{under(folder, value), sources[i].own})
			}
		}
	}
	return nil
}

func (g Git) namedHooks() (paths []string) {
	for _, s := range g.Settings {
		if s.Key == "core.hookspath" && s.Value != "" && s.Value != os.DevNull {
			for _, top := range g.tops {
				paths = append(paths, under(top, s.Value))
			}
		}
	}
	return paths
}

// Hooks returns the names in every folder in which git may look for one.
func (g Git) Hooks() (names []string) {
	paths := g.namedHooks()
	for _, dir := range g.Dirs {
		paths = append(paths, under(dir, "hooks"))
	}
	for _, path := range paths {
		for _, e := range g.list(path) {
			names = append(names, e.Name())
		}
	}
	return names
}

// Paths returns the hook folders and included files that the settings name. They are
// absolute but not clean, as .. after a link is not where it seems: see [Trail].
func (g Git) Paths() []string { return append(g.namedHooks(), g.included...) }

// Nested returns the Paths of another working tree, which lies in g's. If its settings cannot be
// read, that is all of it.
func (g Git) Nested(ctx context.Context, git, top string) []string {
	inner := Git{open: g.open, Settings: slices.DeleteFunc(slices.Clone(g.Settings), func(s GitSetting) bool { return s.Own })}
	if inner.read(ctx, git, "", slices.DeleteFunc(inner.find(top), g.namesNoPath)) != nil {
		return []string{top}
	}
	return inner.Paths()
}

// namesNoPath spares most of a workspace's repositories a run of git. A key has no escapes.
func (g Git) namesNoPath(s source) bool {
	const most = 1 << 20
	f, err := openRegular(g.open, s.file)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, most))
	return err == nil && len(text) < most && !bytes.Contains(bytes.ToLower(text), []byte("path"))
}

// under is [filepath.Join] without the cleaning, unless name is absolute.
func under(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return dir + string(filepath.Separator) + name
}

// find notes the tops of dir's working tree and its linked ones, and returns the files that may hold their settings.
// It does not ask git, which passes over a repository once a command has spoilt its HEAD.
func (g *Git) find(dir string) (files []source) {
	add := func(gitDir string) {
		files = append(files, source{under(gitDir, "config"), true}, source{under(gitDir, "config.worktree"), true})
		if common := g.pointer(under(gitDir, "commondir"), "", ""); common != "" { // a linked worktree shares the main one's
			files, gitDir = append(files, source{under(common, "config"), true}), common
		}
		g.Dirs = append(g.Dirs, gitDir)
		for _, e := range g.list(under(gitDir, "worktrees")) {
			own := under(under(gitDir, "worktrees"), e.Name())
			if top, _ := filepath.Split(g.pointer(under(own, "gitdir"), "", "")); top != "" {
				g.tops = append(g.tops, top)
			}
			if slices.ContainsFunc(g.list(own), func(e fs.DirEntry) bool { return e.Name() == "config.worktree" }) {
				files = append(files, source{under(own, "config.worktree"), true})
			}
		}
	}
	if g.Bare = isGitDir(dir); g.Bare {
		add(dir)
	}
	for top := dir; ; top = filepath.Dir(top) {
		dotGit := filepath.Join(top, ".git")
		if _, err := os.Lstat(dotGit); err == nil {
			add(g.pointer(dotGit, "gitdir: ", dotGit))
			g.tops = append(g.tops, top)
			return files
		}
		if top == filepath.Dir(top) {
			g.tops = append(g.tops, dir)
			return files
		}
	}
}

func isGitDir(dir string) bool {
	entries, _ := os.ReadDir(dir) // a missing folder has none
	return IsGitDir(dir, entries)
}

// pointer returns the path that a file of git's holds after prefix, or else fallback.
func (g Git) pointer(file, prefix, fallback string) string {
	f, err := openRegular(g.open, file)
	if err != nil {
		return fallback
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, maxName)) // a part names nothing
	dir, _ := filepath.Split(file)
	return under(dir, strings.TrimRight(strings.TrimPrefix(string(text), prefix), "\r\n"))
}

// ask returns the origin and the entry of each setting that names a path or matches keys.
func (g Git) ask(ctx context.Context, git string, from source, keys string) (string, error) {
	cmd := exec.CommandContext(ctx, git, "config", "--no-includes", "--null", "--show-origin", "--type=path")
	cmd.Env = append(os.Environ(), "GIT_DIR="+os.DevNull) // so that it finds no repository by itself
	cmd.Dir = filepath.Dir(git)
	if from.file != "" {
		open := os.OpenFile
		if from.own {
			open = g.open
		}
		f, err := openRegular(open, from.file)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return "", nil
		} else if err != nil {
			return "", err
		}
		defer f.Close()
		cmd.Args, cmd.Stdin = append(cmd.Args, "--file", "-"), f
	}
	cmd.Args = append(cmd.Args, "--get-regexp", "^("+strings.TrimSuffix(`core\.hookspath|include(if\..*)?\.path|`+keys, "|")+")$")
	out, err := cmd.Output()
	const noSuchKey = 1
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == noSuchKey && ctx.Err() == nil {
		return "", nil
	}
	return string(out), err
}

// FindGit passes over any git that a tool could have written. It returns "" if there is no other.
func (w Workspace) FindGit() string {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		git, err := exec.LookPath(filepath.Join(dir, "git"))
		if err == nil && filepath.IsAbs(git) && w.isOutside(dir) && w.isOutside(git) {
			return git
		}
	}
	return ""
}

// namedByGit returns those of the [Git.Paths] that lead into the workspace, relative to it, also
// for the nested working trees. Without git, nothing obeys them.
func (w Workspace) namedByGit(nested []string) (inside []string, _ error) {
	git := w.FindGit()
	if git == "" {
		return nil, nil
	}
	g, err := w.ReadGit(context.Background(), git, w.dir, "")
	paths := g.Paths()
	for _, top := range nested {
		paths = append(paths, g.Nested(context.Background(), git, w.Join(top))...)
	}
	for _, path := range paths {
		_, target := Trail(path)
		if rel, err := w.Resolve(target); err == nil {
			inside = append(inside, rel)
		}
	}
	return inside, err
}

func (w Workspace) isOutside(path string) bool {
	_, err := w.Resolve(path)
	return errors.Is(err, ErrOutside)
}
