package gate

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/internal/workspace"
)

// folders are the marks of every workspace that has any, by path. They are one
// record, as a folder that lies in another shares files with it. Each is there once
// more as a [place], which still finds it after a move.
type folders map[string]Marks

// A place is a folder's path, and the identities of it and of the folders above it.
type place struct {
	path    string
	lineage []string
}

func placeAt(dir string) place {
	p := place{path: dir}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		id := workspace.BirthOf(dir).Identity()
		if id == "" {
			break
		}
		p.lineage = append(p.lineage, id)
	}
	return p
}

// key starts with a byte that no path has. Without a lineage, it is the path.
func (p place) key() string {
	if len(p.lineage) == 0 {
		return p.path
	}
	return "\x00" + strings.Join(p.lineage, " ") + "\x00" + p.path
}

func placeOf(key string) place {
	if parts := strings.Split(key, "\x00"); len(parts) == 3 {
		return place{parts[2], strings.Fields(parts[1])}
	}
	return place{path: key}
}

func (p place) holds(inner place) bool {
	if len(p.lineage) > 0 && len(inner.lineage) > 0 {
		return slices.Contains(inner.lineage, p.lineage[0])
	}
	return contains(p.path, inner.path)
}

func (p place) overlaps(other place) bool { return p.holds(other) || other.holds(p) }

const foldersKey = "labels"

// realPath gives a folder one name, however it was reached.
func realPath(dir string) (string, error) {
	if dir == "" {
		return "", nil
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// contains ignores letter case, as some file systems do.
func contains(outer, inner string) bool {
	slashed := func(dir string) string { return strings.TrimSuffix(strings.ToLower(filepath.ToSlash(dir)), "/") + "/" }
	return outer == inner || outer != "" && inner != "" && strings.HasPrefix(slashed(inner), slashed(outer))
}

// Workspace returns the marks of a folder's files, with those of the workspaces
// that lie in it or around it.
func (k *Keeper) Workspace(ctx context.Context, dir string) (Marks, error) {
	dir, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	marks := Marks{{Tag: flow.Workspace, Private: true}}
	if k.opts.UntrustedWorkspace {
		marks = append(marks, Mark{Tag: flow.Workspace})
	}
	all, err := k.folders.get(ctx, foldersKey)
	if len(all) == 0 {
		return marks, err
	}
	here := placeAt(dir)
	for _, other := range slices.Sorted(maps.Keys(all)) {
		if here.overlaps(placeOf(other)) {
			marks = marks.with(all[other])
		}
	}
	return marks, err
}

func isWorkspace(m Mark) bool { return m.Tag == flow.Workspace }

// raiseWorkspace leaves out the workspace's own tag, which configuration decides.
func (k *Keeper) raiseWorkspace(ctx context.Context, dir string, marks Marks) error {
	dir, err := realPath(dir)
	if err != nil {
		return err
	}
	marks = slices.DeleteFunc(slices.Clone(marks), isWorkspace)
	return k.folders.update(ctx, foldersKey, func(all *folders) (bool, error) {
		if *all == nil {
			*all = folders{}
		}
		if len(marks) > 0 {
			for _, key := range []string{dir, placeAt(dir).key()} {
				(*all)[key] = (*all)[key].with(marks)
			}
		}
		return len(*all) > 0, nil
	})
}

// ClearWorkspace lowers a folder's label to what it started as. It is for a person
// who has looked at what was written there. It returns the other workspaces in and
// around dir, whose labels still count for it.
func (k *Keeper) ClearWorkspace(ctx context.Context, dir string) (others []string, _ error) {
	dir, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	if err := k.record("", "", "gate clear", "workspace "+dir, ""); err != nil {
		return nil, err
	}
	err = k.folders.update(ctx, foldersKey, func(all *folders) (bool, error) {
		here := placeAt(dir)
		others = nil
		for key := range *all {
			if other := placeOf(key); here.holds(other) && other.isSameOrGone(here) {
				delete(*all, key)
			} else if here.overlaps(other) {
				others = append(others, other.path)
			}
		}
		return len(*all) > 0, nil
	})
	slices.Sort(others)
	return slices.Compact(others), err
}

func (p place) isSameOrGone(as place) bool {
	if len(p.lineage) > 0 && len(as.lineage) > 0 {
		return p.lineage[0] == as.lineage[0] || p.lineage[0] != workspace.BirthOf(p.path).Identity()
	}
	a, err := os.Stat(p.path)
	b, dirErr := os.Stat(as.path)
	return errors.Is(err, fs.ErrNotExist) || err == nil && dirErr == nil && os.SameFile(a, b)
}
