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
)

// folders are the marks of every workspace that has any, by path. They are one
// record, as a folder that lies in another shares files with it.
type folders map[string]Marks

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

func overlap(a, b string) bool { return contains(a, b) || contains(b, a) }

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
	for _, other := range slices.Sorted(maps.Keys(all)) {
		if overlap(other, dir) {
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
			(*all)[dir] = (*all)[dir].with(marks)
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
		maps.DeleteFunc(*all, func(other string, _ Marks) bool { return contains(dir, other) && isSameOrGone(other, dir) })
		others = slices.DeleteFunc(slices.Sorted(maps.Keys(*all)), func(other string) bool { return !overlap(other, dir) })
		return len(*all) > 0, nil
	})
	return others, err
}

func isSameOrGone(other, dir string) bool {
	a, err := os.Stat(other)
	b, dirErr := os.Stat(dir)
	return errors.Is(err, fs.ErrNotExist) || err == nil && dirErr == nil && os.SameFile(a, b)
}
