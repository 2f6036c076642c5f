package scanner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"sync"

	"github.com/tongs/tongs/internal/gitignore"
	"github.com/tongs/tongs/mask/detect"
)

const (
	// maxWorkers bounds memory: each worker holds one window.
	maxWorkers = 8
	// lookahead is how many files the workers may be ahead of the caller.
	lookahead = 128
)

// Options adjust a [Tree]. The zero value is ready for use.
type Options struct {
	// Detector defaults to [detect.Default].
	Detector *detect.Detector
	// Rules are applied as well as the detector's.
	Rules *Rules
	// MinSeverity leaves out lesser findings.
	MinSeverity detect.Severity
	// Baseline lists the fingerprints of findings to count and leave out.
	Baseline []string
	// SkipFolders names the folders below the root that are not entered. Nil means
	// [DefaultSkipFolders]; an empty list means none.
	SkipFolders []string
	// Skip reports whether a file or folder is off limits. It gets the path in the
	// file system, not the one relative to the root.
	Skip func(path string) bool
	// Progress gets the totals after each file, on the goroutine that called Scan.
	Progress func(Summary)
}

// DefaultSkipFolders returns the names of version control's and dependencies' folders.
func DefaultSkipFolders() []string {
	return []string{
		".git", ".hg", ".svn", "node_modules", "bower_components", "vendor",
		".venv", "venv", "site-packages", "__pycache__", ".tox", "Pods",
	}
}

// A Tree is the default [Scanner].
type Tree struct {
	opts     Options
	baseline map[string]bool
}

var _ Scanner = (*Tree)(nil)

// New returns a scanner.
func New(opts Options) *Tree {
	if opts.Detector == nil {
		opts.Detector = detect.Default()
	}
	if opts.SkipFolders == nil {
		opts.SkipFolders = DefaultSkipFolders()
	}
	if opts.Skip == nil {
		opts.Skip = func(string) bool { return false }
	}
	if opts.Progress == nil {
		opts.Progress = func(Summary) {}
	}
	t := &Tree{opts: opts, baseline: map[string]bool{}}
	for _, fingerprint := range opts.Baseline {
		t.baseline[fingerprint] = true
	}
	return t
}

// FindInFile implements [detect.Finder], with the detector and the rules of t. No comment,
// baseline or severity leaves anything out.
func (t *Tree) FindInFile(f detect.File, text []byte) []detect.Match {
	return t.opts.Rules.addTo(t.opts.Detector.FindInFile(f, text), f.Path, text)
}

// A job is one entry of a tree, on its way from the walk through a worker to the caller.
type job struct {
	file
	// found carries the findings of each window. It is nil if there is nothing to read.
	found chan []Finding
	// summary is complete once found is closed.
	summary Summary
}

// Scan implements [Scanner]. It fails if root cannot be read or ctx ends; any other
// trouble is in the summary. It follows no link but root itself.
//
// If a folder of fsys at or above root holds .git, the .gitignore files from there
// down apply, and fingerprints do not depend on which part of it is scanned.
func (t *Tree) Scan(ctx context.Context, fsys fs.FS, root string, yield func(Finding) bool) (Summary, error) {
	w, err := newWalk(t.opts, fsys, root)
	if err != nil {
		return Summary{}, fmt.Errorf("cannot scan %s: %w", root, cause(err))
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()

	// Both queues hold the jobs in one order, so the job that the caller waits for
	// is never behind another.
	ordered, work := make(chan *job, lookahead), make(chan *job, lookahead)
	running.Go(func() {
		defer close(ordered)
		defer close(work)
		w.run(func(j *job) bool { return (j.found == nil || send(ctx, work, j)) && send(ctx, ordered, j) })
	})
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		running.Go(func() {
			for j := range work {
				j.summary = t.read(ctx, fsys, j)
				close(j.found)
			}
		})
	}

	var total Summary
	ignores := gitignore.New(fsys)
	for j := range ordered {
		more := j.found == nil || j.deliver(ctx, ignores, yield)
		if !more || ctx.Err() != nil {
			return total, ctx.Err()
		}
		total.Add(j.summary)
		t.opts.Progress(total)
	}
	return total, ctx.Err()
}

func (j *job) deliver(ctx context.Context, ignores *gitignore.Matcher, yield func(Finding) bool) bool {
	for findings := range j.found {
		ignored := ignores.File(j.path)
		for _, f := range findings {
			if f.GitIgnored = ignored; ctx.Err() != nil || !yield(f) {
				return false
			}
		}
	}
	return true
}

func (t *Tree) read(ctx context.Context, fsys fs.FS, j *job) Summary {
	if ctx.Err() != nil {
		return Summary{}
	}
	f, err := fsys.Open(j.path)
	if err != nil {
		return unreadable(j.shown, err)
	}
	defer f.Close() //nolint:errcheck // only read
	summary, err := t.search(ctx, j.file, f, func(found []Finding) bool { return send(ctx, j.found, found) })
	if err != nil {
		summary.Add(unreadable(j.shown, err))
	}
	return summary
}

// ScanReader is [Tree.Scan] for one stream. The name is its findings' path, and tells its format.
func (t *Tree) ScanReader(ctx context.Context, name string, r io.Reader, yield func(Finding) bool) (Summary, error) {
	summary, err := t.search(ctx, file{name, name, name}, r, func(found []Finding) bool {
		for _, f := range found {
			if !yield(f) {
				return false
			}
		}
		return true
	})
	if err != nil && !errors.Is(err, ctx.Err()) {
		err = fmt.Errorf("cannot scan %s: %w", name, cause(err))
	}
	return summary, err
}

func send[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
