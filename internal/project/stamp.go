package project

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/tongs/tongs/internal/lazy"
	"github.com/tongs/tongs/internal/workspace"
)

// A Stamp tells a project's folder from another that is put at its path later.
type Stamp struct {
	// Created is when the folder's repository, or else the folder, was made. It is 0 if the file system does not say.
	Created int64 `json:"created,omitempty"`
	// Remote is the host and path from which the repository was cloned.
	Remote string `json:"remote,omitempty"`
}

// firstRemote leaves out the URL's scheme, login and query, as a password may be in either of the last two.
var firstRemote = lazy.Regexp(`(?m)^\[remote "[^\[]*?^\s*url\s*=[ \t"]*(?:[\w+]+://)?(?:[^/\s]*@)?(.*?)(?:\.git)?/?(?:\?[^@\n]*)?"?\s*$`)

func (c checkout) stamp(dir string) Stamp {
	return Stamp{Created: workspace.BirthOf(cmp.Or(c.main, dir)).Time, Remote: c.remote()}
}

func (c checkout) remote() string {
	if c.main == "" {
		return ""
	}
	gitDir := filepath.Join(c.main, ".git")
	if existing(gitDir) == nil { // it is bare
		gitDir = c.main
	}
	gitDir = cmp.Or(readPointer(gitDir, "gitdir:"), gitDir) // as in a submodule
	found := firstRemote().FindStringSubmatch(readText(filepath.Join(gitDir, "config")))
	if found == nil || strings.Contains(found[1], "@") { // what is before it may be a login
		return ""
	}
	return strings.Replace(found[1], ":", "/", 1) // alike over SSH and HTTPS
}

// has reports whether dir is still the folder that got s, or a clone of the same repository.
func (c checkout) has(dir string, s Stamp) bool {
	born := workspace.BirthOf(cmp.Or(c.main, dir))
	if s.Created != 0 && (s.Created == born.Time || s.Created == workspace.BirthOf(c.inMain(dir)).Time) { // git init may have come later
		return true
	}
	return s.Remote == c.remote() && (s.Remote != "" || s.Created == 0 || !born.Lasts)
}
