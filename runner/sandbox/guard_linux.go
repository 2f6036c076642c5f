package sandbox

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// A guard makes a path in the workspace read-only, or hides it. A link can be
// neither, and only keeps its folder.
type guard struct {
	Path   string
	Node   node
	Hidden bool
}

func (g guard) isDir() bool  { return g.Node.Type == unix.S_IFDIR }
func (g guard) isLink() bool { return g.Node.Type == unix.S_IFLNK }

// guards returns folders before what is in them.
func (s *survey) guards() (guards []guard) {
	all := maps.Clone(s.obeyed)
	maps.Copy(all, s.hidden)
	var gone []string
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if within(path, gone...) {
			continue
		}
		_, hidden := s.hidden[path]
		g := guard{path, all[path], hidden}
		if guards = append(guards, g); g.Hidden && g.isDir() {
			gone = append(gone, path)
		}
	}
	return guards
}

// workspaceArguments mounts the workspace twice. In the lower copy, each folder
// above a guard is made a mount point, which the kernel then refuses to rename
// through any copy. In the upper one, files still move freely between folders.
func (v *view) workspaceArguments(guards []guard) []string {
	bind := []string{"--bind", v.workspace, v.workspace}
	parents := map[string]bool{}
	var upper []string
	for _, g := range guards {
		for dir := filepath.Dir(g.Path); dir != v.workspace; dir = filepath.Dir(dir) {
			parents[dir] = true
		}
		switch {
		case g.isLink():
		case g.Hidden:
			upper = append(upper, cover(g.Path, g.isDir())...)
		default:
			upper = append(upper, "--ro-bind", g.Path, g.Path)
		}
	}
	var lower []string
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(parents))) {
		lower = append(lower, "--tmpfs", dir)
	}
	return slices.Concat(bind, lower, bind, upper)
}

// holds checks, from inside, that bwrap has mounted what the survey saw. Another
// sandboxed command may have put a link in its place meanwhile.
func (g guard) holds() bool {
	fd, err := unix.Openat2(unix.AT_FDCWD, g.Path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return false
	}
	defer unix.Close(fd) //nolint:errcheck // nothing was written
	var stat unix.Statx_t
	if unix.Statx(fd, "", unix.AT_EMPTY_PATH, nodeFields, &stat) != nil || stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 {
		return false
	}
	return g.Hidden != (nodeOf(&stat) == g.Node)
}

// A node tells a file from any that later takes its name. The inode's number is
// not enough, as the next file made often gets it.
type node struct {
	Device, Inode uint64
	Born          unix.StatxTimestamp // zero where the file system does not say
	Type          uint16
}

const nodeFields = unix.STATX_TYPE | unix.STATX_INO | unix.STATX_BTIME

func nodeOf(stat *unix.Statx_t) node {
	return node{unix.Mkdev(stat.Dev_major, stat.Dev_minor), stat.Ino, stat.Btime, stat.Mode & unix.S_IFMT}
}

// nodeAt does not follow a final link.
func nodeAt(path string) (node, error) {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, nodeFields, &stat)
	return nodeOf(&stat), err
}

// enter fails unless a sandboxed command could list dir and pass through it. For
// root the kernel's answer is no use, as root has no capabilities inside.
func enter(dir string) error {
	if os.Geteuid() != 0 {
		return unix.Access(dir, unix.R_OK|unix.X_OK)
	}
	var stat unix.Stat_t
	if err := unix.Stat(dir, &stat); err != nil {
		return err
	}
	rights := stat.Mode
	if stat.Uid == 0 {
		rights >>= 6
	} else if groups, _ := os.Getgroups(); slices.Contains(append(groups, os.Getegid()), int(stat.Gid)) {
		rights >>= 3
	}
	if ^rights&(unix.R_OK|unix.X_OK) != 0 {
		return fs.ErrPermission
	}
	return nil
}
