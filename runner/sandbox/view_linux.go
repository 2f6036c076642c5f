package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/workspace"
)

// A view is the file system that one run sees. It starts empty.
type view struct {
	workspace string   // with no link in it
	top       zone     // of the workspace
	readOnly  string   // a folder of it that no command can change, and that so needs no sweep
	state     string   // as in [Config]
	home      string   // as HOME names it
	homes     []string // that one and the account's, with no link in them
	self      string   // this program
	private   []string // as named, and as they are
	writable  []string // what a sandboxed command may have changed
	covered   []string // out of sight, though in a folder that is shown
	mounts    []mount
	env       []string // that the mounts need
	// namedIn, if set, returns what the settings of a nested repository make obeyed.
	namedIn func(top string) []string
}

// A mount shows the host's path source at path.
type mount struct{ option, source, path string }

func newView(cfg Config) (v *view, err error) {
	v = &view{home: filepath.Clean(os.Getenv("HOME")), state: cfg.State}
	if !filepath.IsAbs(v.home) || v.home == "/" {
		v.home = "/home/sandbox"
	}
	v.homes = []string{workspace.Follow(v.home)}
	if account, err := user.Current(); err == nil && account.HomeDir != "" {
		v.homes = append(v.homes, workspace.Follow(account.HomeDir))
	}
	if v.self, err = os.Executable(); err != nil {
		return nil, err
	}
	if v.workspace, err = filepath.Abs(cfg.Workspace); err != nil {
		return nil, err
	}
	v.workspace = workspace.Follow(v.workspace)
	for _, name := range cfg.Private {
		if name, err = filepath.Abs(name); err != nil {
			return nil, err
		}
		v.private = append(v.private, name, workspace.Follow(name))
	}
	if cfg.Neighbours != "" {
		folder, err := filepath.Abs(cfg.Neighbours)
		if err != nil {
			return nil, err
		}
		v.covered = append(v.covered, folder)
	}
	v.writable = []string{v.workspace}
	for _, name := range cfg.Write {
		v.writable = append(v.writable, workspace.Follow(v.expand(name)))
	}
	switch {
	case v.holdsHome(v.workspace):
		return nil, fmt.Errorf("the workspace %s is or holds the home folder, with its credentials; start in a project's folder", v.workspace)
	case within(v.workspace, v.private...):
		return nil, errors.New("the workspace is in Tongs' own folder; start in a project's folder")
	case within(v.workspace, "/proc", "/sys", "/etc"), slices.Contains([]string{"/dev", "/run", "/tmp", "/usr", "/var"}, v.workspace):
		return nil, fmt.Errorf("the workspace %s belongs to the system; start in a project's folder", v.workspace)
	}
	return v, nil
}

// within reports whether a clean path is one of dirs, or under one.
func within(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		rest, ok := strings.CutPrefix(path, dir)
		return ok && (rest == "" || rest[0] == '/' || dir == "/")
	})
}

func (v *view) holdsHome(dir string) bool {
	return slices.ContainsFunc(v.homes, func(home string) bool { return within(home, dir) })
}

func (v *view) expand(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(v.home, rest)
	}
	return filepath.Clean(name)
}

// isUntrusted reports whether a sandboxed command may have decided where path leads.
func (v *view) isUntrusted(path string) bool {
	for ; path != "/"; path = filepath.Dir(path) {
		if within(workspace.Follow(path), v.writable...) {
			return true
		}
	}
	return false
}

// lookPath finds a program that is to run outside, or returns "".
func (v *view) lookPath(name string) string {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(path) && !v.isUntrusted(path) {
			return path
		}
	}
	return ""
}

// show makes a path readable if it exists and is safe to show, and reports whether it now is.
func (v *view) show(path string) bool {
	if v.isShown(path) {
		return true
	}
	source, err := filepath.EvalSymlinks(path)
	if err != nil || v.holdsHome(source) || within(source, v.private...) || source == "/tmp" || v.isUntrusted(path) {
		return false
	}
	v.mounts = append(v.mounts, mount{"--ro-bind", source, path})
	return true
}

func (v *view) isShown(path string) bool {
	return slices.ContainsFunc(v.mounts, func(m mount) bool { return within(path, m.path) })
}

// showExtra adds a path from the configuration.
func (v *view) showExtra(option, name string) error {
	path := v.expand(name)
	source, err := filepath.EvalSymlinks(path)
	switch {
	case err != nil:
		return fmt.Errorf("%s, listed in [sandbox]: %w", name, err)
	case v.holdsHome(source), within(source, v.private...):
		return fmt.Errorf("%s, listed in [sandbox], would show the home folder or Tongs' own; list only what is needed", name)
	case within(source, v.workspace):
	case source != path && v.isUntrusted(filepath.Dir(path)):
		return fmt.Errorf("%s, listed in [sandbox], leads through a link that a command can change; list its target", name)
	case option == "--ro-bind" && v.isUntrusted(path): // it is shown already
	case v.isUntrusted(filepath.Dir(path)):
	default:
		if v.isShown(path) { // bwrap cannot mount on a link
			path = source
		}
		v.mounts = append(v.mounts, mount{option, source, path})
	}
	return nil
}

// arguments returns bwrap's options for the view. A later mount lies on top of an earlier one.
func (v *view) arguments(p plan, surveys []*survey, files []string) []string {
	args := strings.Fields(`--proc /proc --dev /dev --tmpfs /run --perms 1777 --tmpfs /tmp --dir /var --symlink /tmp /var/tmp`)
	mounts := append([]mount{{option: "--tmpfs", path: v.home}}, v.mounts...)
	slices.SortStableFunc(mounts, func(a, b mount) int { return cmp.Compare(len(a.path), len(b.path)) })
	for _, m := range mounts {
		args = append(args, slices.DeleteFunc([]string{m.option, m.source, m.path}, func(s string) bool { return s == "" })...)
	}
	args = append(args, v.covers()...)
	for _, s := range surveys {
		args = append(args, s.view.workspaceArguments(s.guards())...)
	}
	if p.MountsGuards {
		args = append(args, mountRights...)
	} else {
		args = append(args, guardArguments(p.Guards)...)
	}
	for _, name := range files {
		args = append(args, "--ro-bind", name, name)
	}
	args = append(args, "--ro-bind", v.self, initPath)
	if p.Relay {
		args = append(args, "--ro-bind", v.self, binDir+"/tongs")
	}
	return append(args, "--remount-ro", "/")
}

// covers hides the private paths wherever a mount would show them.
func (v *view) covers() (args []string) {
	isDir := map[string]bool{}
	for _, secret := range slices.Concat(v.private, v.covered) {
		secret = workspace.Follow(secret)
		info, err := os.Stat(secret)
		for _, m := range v.mounts {
			if err == nil && m.option != "--symlink" && within(secret, m.source) {
				isDir[m.path+strings.TrimPrefix(secret, m.source)] = info.IsDir()
			}
		}
	}
	var done []string
	for _, path := range slices.Sorted(maps.Keys(isDir)) {
		switch {
		case within(path, done...), within(path, v.workspace):
		case within(v.workspace, path): // which needs a place to be mounted on
			args, done = append(args, "--tmpfs", path, "--dir", v.workspace, "--remount-ro", path), append(done, path)
		default:
			args, done = append(args, cover(path, isDir[path])...), append(done, path)
		}
	}
	return args
}

// cover puts an empty folder in a folder's place, and in a file's a device that cannot be opened.
func cover(path string, isDir bool) []string {
	if isDir {
		return []string{"--tmpfs", path, "--remount-ro", path}
	}
	return []string{"--ro-bind", os.DevNull, path}
}
