package workspace

import (
	"io/fs"
	"path/filepath"
	"time"
)

// tick is how far the times on files can lag behind the clock.
const tick = 10 * time.Millisecond

// ChangedSince reports whether anyone has made, changed or removed a file since then. It does not
// look into git's own folder, which editors keep writing to, or among other people's packages.
func (w Workspace) ChangedSince(then time.Time) (changed bool) {
	_ = filepath.WalkDir(w.dir, func(path string, e fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // no command could list it either
		}
		if e.IsDir() && e.Name() == ".git" {
			return fs.SkipDir
		}
		if info, err := e.Info(); err == nil && changeTime(info).After(then.Add(-tick)) && !w.IsPrivate(path) {
			changed = true
			return fs.SkipAll
		}
		if e.IsDir() && HoldsPackages(e.Name()) {
			return fs.SkipDir
		}
		return nil
	})
	return changed
}
