package sandbox

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tongs/tongs/internal/lazy"
)

// Where git cannot change a guarded file, it fails, except in a switch of branches. That leaves the file
// as it was, to be committed on the wrong branch. So the first process looks for switches in each
// reflog of HEAD when the command has ended. It is inside, where git may read anyone's repository.

// A checkout is a working tree, and how long its reflog was at the start.
type checkout struct {
	top, gitDir string
	logged      int64
}

func (c checkout) reflog() string { return filepath.Join(c.gitDir, "logs", "HEAD") }

// checkouts finds them by their guards, as each has one on its .git file or its settings.
func checkouts(guards []guard) (all []checkout) {
	for _, g := range guards {
		var c checkout
		if top, ok := strings.CutSuffix(g.Path, "/.git/config"); ok {
			c = checkout{top: top, gitDir: filepath.Dir(g.Path)}
		} else if top, ok := strings.CutSuffix(g.Path, "/.git"); ok {
			c = checkout{top: top, gitDir: pointer(g.Path, "gitdir: ")}
		}
		if info, err := os.Stat(c.reflog()); err == nil {
			c.logged = info.Size()
		}
		if c.gitDir != "" {
			all = append(all, c)
		}
	}
	return all
}

// switchEntry captures the commits before and after.
var switchEntry = lazy.Regexp(`(?m)^([0-9a-f]+) ([0-9a-f]+) [^\t\n]*\tcheckout: `)

// change captures, in the output of diff-tree, a file's new blob and its name.
var change = lazy.Regexp(`:\d+ \d+ [0-9a-f]+ ([0-9a-f]+) \w+\x00([^\x00]*)\x00`)

// git prints nothing if it fails.
func (c checkout) git(ctx context.Context, p plan, args ...string) string {
	cmd := exec.CommandContext(ctx, p.Git, append([]string{"--git-dir", c.gitDir, "--work-tree", c.top}, args...)...)
	cmd.Env, cmd.Dir = p.Env, c.top
	out, _ := cmd.Output() // a branch may have had no commit
	return string(out)
}

// switched returns the files that differ across a switch since the start, each with the blob that the last such switch wanted.
func (c checkout) switched(ctx context.Context, p plan) map[string]string {
	log, err := os.OpenFile(c.reflog(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer log.Close()
	entries, _ := io.ReadAll(io.NewSectionReader(log, c.logged, math.MaxInt32)) // which a pipe refuses
	blobs := map[string]string{}
	for _, ids := range switchEntry().FindAllStringSubmatch(string(entries), -1) {
		if ids[1] == ids[2] {
			continue
		}
		for _, file := range change().FindAllStringSubmatch(c.git(ctx, p, "diff-tree", "-r", "-z", "--ignore-submodules", ids[1], ids[2]), -1) {
			blobs[filepath.Join(c.top, file[2])] = file[1]
		}
	}
	return blobs
}

// holds is true after a switch there and back, or one that a person has made outside meanwhile.
func (c checkout) holds(ctx context.Context, p plan, path, blob string) bool {
	if strings.Trim(blob, "0") == "" {
		_, err := os.Lstat(path)
		return err != nil
	}
	return strings.TrimSpace(c.git(ctx, p, "hash-object", "--", path)) == blob
}

// staleFiles words what switches have left unchanged, or returns "".
func staleFiles(p plan, watched []checkout) string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	var stale []string
	for _, c := range watched {
		blobs := c.switched(ctx, p)
		for _, path := range slices.Sorted(maps.Keys(blobs)) {
			if slices.ContainsFunc(p.Guards, func(g guard) bool { return !g.isLink() && within(path, g.Path) }) && !c.holds(ctx, p, path, blobs[path]) {
				stale = append(stale, fmt.Sprintf("%q", strings.TrimPrefix(path, p.Dir+"/")))
			}
		}
	}
	if len(stale) == 0 {
		return ""
	}
	return "git switched branches without changing " + list(stale) + ", which the sandbox guards. Do not commit that: " +
		"a person can run `git restore` on it outside, or delete it if this branch has none"
}
