package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// maxIncludes also ends a circle of them.
const maxIncludes = 32

// namedByGit returns the hooks and the further settings that the workspace's .git/config
// names, as far as they lie inside. Git is asked, as only it reads that file as git does.
// Without git, nothing obeys them.
func (w Workspace) namedByGit() (paths []string, _ error) {
	config := filepath.Join(w.dir, ".git", "config")
	if info, err := os.Stat(config); err != nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	git := w.findGit()
	if git == "" {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	for files, i := []string{config}, 0; i < len(files); i++ {
		if i == maxIncludes {
			return nil, errors.New("git's settings include too many files")
		}
		entries, err := w.askGit(ctx, git, files[i])
		if err != nil {
			return nil, err
		}
		for entry := range strings.FieldsFuncSeq(entries, func(c rune) bool { return c == 0 }) {
			key, name, _ := strings.Cut(entry, "\n")
			if key != "core.hookspath" {
				if !filepath.IsAbs(name) {
					dir, _ := filepath.Split(files[i])
					name = dir + name // not cleaned, as .. after a link is not where it seems
				}
				files = append(files, name)
			}
			if rel, err := w.Resolve(name); err == nil {
				paths = append(paths, rel)
			}
		}
	}
	return paths, nil
}

// askGit returns the entries of one file that name others. Git is handed the file, and
// opens none: an agent may have named a pipe, such as the one for audit events, to drain it.
func (w Workspace) askGit(ctx context.Context, git, name string) (entries string, _ error) {
	f, err := os.OpenFile(name, readNow, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", fmt.Errorf("%q is not a regular file", name)
	}
	cmd := exec.CommandContext(ctx, git, "config", "--file", "-", "--no-includes", "--null", "--type=path",
		"--get-regexp", `^(core\.hookspath|include(if\..*)?\.path)$`)
	home, _ := os.UserHomeDir()
	// GIT_DIR keeps it from finding the repository, and reading that one's settings by itself.
	cmd.Env = []string{"HOME=" + home, "GIT_DIR=" + os.DevNull, "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	cmd.Dir, cmd.Stdin = w.dir, f
	out, err := cmd.Output()
	const noSuchKey = 1
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == noSuchKey && ctx.Err() == nil {
		return "", nil
	}
	return string(out), err
}

// findGit passes over any git that a tool could have written.
func (w Workspace) findGit() string {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		path, err := exec.LookPath(filepath.Join(dir, "git"))
		if err != nil || !filepath.IsAbs(path) {
			continue
		}
		_, dirErr := w.Resolve(dir)
		if _, err := w.Resolve(path); errors.Is(dirErr, ErrOutside) && errors.Is(err, ErrOutside) {
			return path
		}
	}
	return ""
}
