package project

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tongs/tongs/internal/workspace"
)

// A checkout is one working tree of a git repository. The zero checkout stands for a
// folder that is in none.
type checkout struct {
	top string
	// main is the top of the repository's main working tree, or a bare repository itself.
	main string
}

// checkoutOf reads git's files, and runs no git, which would obey a stranger's settings.
func checkoutOf(dir string) checkout {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return checkout{dir, mainOf(dir)}
		}
		if dir == filepath.Dir(dir) {
			return checkout{}
		}
	}
}

// mainOf believes a worktree only if the repository names it in turn, as anyone can write a .git file.
func mainOf(top string) string {
	private := readPointer(filepath.Join(top, ".git"), "gitdir:")
	worktrees := filepath.Dir(private)
	if filepath.Base(worktrees) != "worktrees" || filepath.Dir(readPointer(filepath.Join(private, "gitdir"), "")) != top {
		return top
	}
	if common := filepath.Dir(worktrees); filepath.Base(common) != ".git" {
		return common
	}
	return filepath.Dir(filepath.Dir(worktrees))
}

// readPointer returns the path that a file of git's holds after prefix, or "".
func readPointer(file, prefix string) string {
	f, err := openRegular(file)
	if err != nil {
		return ""
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, 4096)) // a part names nothing
	path := strings.TrimSpace(strings.TrimPrefix(string(text), prefix))
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	return filepath.Join(workspace.Follow(filepath.Dir(path)), filepath.Base(path))
}

// inMain returns the folder of the main working tree that corresponds to dir.
func (c checkout) inMain(dir string) string {
	rel, err := filepath.Rel(c.top, dir)
	if c.top == c.main || err != nil {
		return dir
	}
	return filepath.Join(c.main, rel)
}

// Folders returns the project's folders, with those in its worktrees.
func (r *Record) Folders() (all []string) {
	for _, dir := range r.Dirs {
		all = append(all, dir)
		top := checkoutOf(dir).top
		rel, err := filepath.Rel(top, dir)
		if err != nil {
			continue
		}
		worktrees := filepath.Join(top, ".git", "worktrees")
		entries, _ := os.ReadDir(worktrees) // most have none
		for _, entry := range entries {
			if other := readPointer(filepath.Join(worktrees, entry.Name(), "gitdir"), ""); other != "" {
				all = append(all, filepath.Join(filepath.Dir(other), rel))
			}
		}
	}
	return all
}
