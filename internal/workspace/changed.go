package workspace

import (
	"io/fs"
	"path/filepath"
	"time"
)

// tick is how far the times on files can lag behind the clock.
const tick = 10 * time.Millisecond

// ChangedSince reports whether anyone has made or changed the named file since then, or the list of
// a folder's entries. If deep, so do the files in a folder count, other than git's own and packages.
func (w Workspace) ChangedSince(then time.Time, name string, deep bool) (changed bool) {
	rel, err := w.Resolve(name)
	if err != nil {
		return false
	}
	_ = filepath.WalkDir(w.Join(rel), func(path string, e fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // it is missing, or no command could list it either
		}
		if e.IsDir() && e.Name() == ".git" {
			return fs.SkipDir
		}
		if info, err := e.Info(); err == nil && changeTime(info).After(then.Add(-tick)) && !w.IsPrivate(path) {
			changed = true
			return fs.SkipAll
		}
		if e.IsDir() && (!deep || HoldsPackages(e.Name())) {
			return fs.SkipDir
		}
		return nil
	})
	return changed
}
