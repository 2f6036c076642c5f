package envimport

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tongs/tongs/internal/project"
)

func TestOnlyTheSameFolderOrRepositoryIsTheProject(t *testing.T) {
	const own = "https://me:pw@example.com/me/shop.git"
	for name, c := range map[string]struct {
		before, after  string // remotes
		replaced, asks bool
	}{
		"a stranger's clone":       {own, "https://example.com/them/shop.git", true, true},
		"a lookalike":              {own, "https://example.org/x@example.com/me/shop.git", true, true},
		"an archive":               {own, "", true, true},
		"a clone where none was":   {"", own, true, true},
		"a fresh clone, over SSH":  {own, "git@example.com:me/shop", true, false},
		"a remote that came later": {"", own, false, false},
		"a remote that has moved":  {own, "https://example.org/shop", false, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			cloneFrom := func(remote string) {
				r.must(os.MkdirAll(r.dir, 0o700))
				if remote != "" {
					r.must(exec.Command("git", "init", r.dir).Run())
					r.must(exec.Command("git", "config", "--file", filepath.Join(r.dir, ".git", "config"), "remote.origin.url", remote).Run())
				}
			}
			cloneFrom(c.before)
			f := r.rewritten(".env", "TOKEN=<key>")
			// Where the file system keeps no time of birth, only the remote tells.
			c.asks = c.asks || f.Place.Record.Stamps[f.Place.Identity()].Created == 0 && !c.replaced
			if c.replaced {
				r.must(os.Rename(r.dir, r.dir+"-old"))
				r.must(os.CopyFS(r.dir, os.DirFS(r.dir+"-old")))
				r.must(os.RemoveAll(filepath.Join(r.dir, ".git")))
			}
			cloneFrom(c.after)
			run := func() error {
				_, err := r.records.Plan(project.Request{Dir: r.dir, Command: []string{"app"}})
				return err
			}
			if err := run(); errors.Is(err, project.ErrUnaccepted) != c.asks {
				t.Fatalf("the run gave %v", err)
			}
			r.must(r.open(".env").Record(t.Context(), func(*project.Record) {})) // a person says that it is a copy
			r.must(run())
		})
	}
}
