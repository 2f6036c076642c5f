package project

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/tongs/tongs/internal/lazy"
)

// A Stamp tells a project's folder from another that is put at its path later.
type Stamp struct {
	// Created is when the folder's repository, or else the folder, was made. It is 0 if the file system does not say.
	Created int64 `json:"created,omitempty"`
	// Remote is the host and path from which the repository was cloned.
	Remote string `json:"remote,omitempty"`
}

// firstRemote leaves out the URL's scheme and login.
var firstRemote = lazy.Regexp(`(?m)^\[remote "[^\[]*?^\s*url = (?:[\w+]+://)?(?:[^/:@\s]+(?::[^/@\s]*)?@)?(.*?)(?:\.git)?/?\s*$`)

func (c checkout) stamp(dir string) Stamp {
	s := Stamp{Created: created(cmp.Or(c.main, dir))}
	if c.main == "" {
		return s
	}
	gitDir := filepath.Join(c.main, ".git")
	if existing(gitDir) == nil { // it is bare
		gitDir = c.main
	}
	gitDir = cmp.Or(readPointer(gitDir, "gitdir:"), gitDir) // as in a submodule
	if found := firstRemote().FindStringSubmatch(readText(filepath.Join(gitDir, "config"))); found != nil {
		s.Remote = strings.Replace(found[1], ":", "/", 1) // alike over SSH and HTTPS
	}
	return s
}

// has reports whether dir is still the folder that got s, or a clone of the same repository.
func (c checkout) has(dir string, s Stamp) bool {
	now := c.stamp(dir)
	if s.Created != 0 && (s.Created == now.Created || s.Created == created(c.inMain(dir))) { // git init may have come later
		return true
	}
	return s.Remote == now.Remote && (s.Remote != "" || s.Created == 0 || now.Created == 0)
}
