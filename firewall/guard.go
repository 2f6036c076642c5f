package firewall

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tongs/tongs/internal/textfile"
	"github.com/tongs/tongs/internal/workspace"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mask/detect"
)

// Config says what a [Guard] serves. The zero Config serves nothing.
type Config struct {
	// Workspace is the folder to which reads are confined.
	Workspace string
	// Private lists folders that are off limits even inside the workspace.
	Private []string
	// Stranger tells that Workspace is not the user's own, so that git's settings in it lead to no file outside.
	Stranger bool
	// Block lists globs to block beside the built-in names. They match in any letter
	// case, and ** crosses folders. As in .gitignore, one that names a folder covers
	// what is in it, and one with no slash before its end matches at any depth.
	Block []string
	// Allow lists globs to serve though they would be blocked. Secrets in them are
	// still hidden.
	Allow []string
	// Detector finds the secrets that the sanitizer does not know: [detect.Default] if nil.
	// Give it the scanner, or its rules, so that nothing is shown that a scan would find.
	Detector detect.Finder
	// MaxFileSize is the largest file that is read, in bytes: 64 MiB if zero.
	MaxFileSize int64
	// MaxOutput is the most text in a page, in bytes: 64 KiB if zero.
	MaxOutput int
}

// A Guard is the default [Firewall].
type Guard struct {
	sanitizer    mask.Sanitizer
	detector     detect.Finder
	workspace    workspace.Workspace
	dirs         []string // the workspace, as it was named and as it is
	block, allow globs
	maxFileSize  int64
	maxOutput    int
	// writing keeps one change from undoing another.
	writing sync.Mutex
	// ordinary is the set of paths that Hides has found not to be blocked.
	ordinary pathSet
	recent   recent
}

// New returns a Guard that hides what the sanitizer knows, and what the detector finds.
func New(sanitizer mask.Sanitizer, cfg Config) (*Guard, error) {
	if sanitizer == nil {
		return nil, errors.New("a firewall needs a sanitizer")
	}
	if cfg.MaxFileSize < 0 || cfg.MaxOutput < 0 {
		return nil, errors.New("a limit cannot be negative")
	}
	g := &Guard{
		sanitizer:   sanitizer,
		detector:    cmp.Or[detect.Finder](cfg.Detector, detect.Default()),
		maxFileSize: min(cmp.Or(cfg.MaxFileSize, 64<<20), math.MaxInt64-1), // one more byte is read
		maxOutput:   cmp.Or(cfg.MaxOutput, 64<<10),
		ordinary:    pathSet{limit: maxRemembered},
	}
	var err error
	if g.block, err = parseGlobs(cfg.Block); err != nil {
		return nil, fmt.Errorf("block: %w", err)
	}
	if g.allow, err = parseGlobs(cfg.Allow); err != nil {
		return nil, fmt.Errorf("allow: %w", err)
	}
	if g.workspace, err = workspace.New(cfg.Workspace, cfg.Private...); err != nil {
		return nil, err
	}
	g.workspace = g.workspace.OfStranger(cfg.Stranger)
	if dir, err := filepath.Abs(cfg.Workspace); err == nil {
		target, _ := filepath.EvalSymlinks(dir) // the workspace has just done so
		g.dirs = []string{dir, target}
	}
	return g, nil
}

// Blocks implements [Firewall]. It blocks the private folders too. A path outside
// the workspace is judged by its name like any other, but is never allow-listed.
func (g *Guard) Blocks(path string) bool {
	target, err := g.workspace.Resolve(path)
	if errors.Is(err, workspace.ErrPrivate) {
		return true
	}
	if err != nil {
		if target = path; !filepath.IsAbs(target) && len(g.dirs) > 0 {
			target = filepath.Join(g.dirs[0], path)
		}
		if resolved, err := filepath.EvalSymlinks(target); err == nil {
			target = resolved
		}
		if g.workspace.IsPrivate(target) {
			return true
		}
	}
	return g.judge(g.names(path, target)) != ordinary
}

// Hides reports whether a file must be out of sight of a program that would read it as it
// is, as in a sandbox. That is a file that Blocks names, unless Read would serve it
// unchanged, as it does a certificate. The path is absolute.
func (g *Guard) Hides(path string) bool {
	if g.isOrdinary(path) {
		return false
	}
	page, err := g.Read(context.Background(), Request{Path: path, Size: math.MaxInt})
	return err != nil || page.Redactions > 0
}

// isOrdinary is the opposite of Blocks, made fast for whoever asks about every file at every run.
func (g *Guard) isOrdinary(path string) bool {
	if g.ordinary.has(path) {
		return true
	}
	// Blocks looks at every folder above a file, which once for each folder is enough.
	byName := g.workspace.IsPlainFile(path) && g.isOrdinary(filepath.Dir(path)) && g.judge(g.names(path, path)) == ordinary
	if !byName && g.Blocks(path) {
		return false
	}
	g.ordinary.add(path)
	return true
}

// Read implements [Firewall]. The whole file is redacted before it is paged, so
// that no page can split a secret out of hiding.
func (g *Guard) Read(ctx context.Context, req Request) (Page, error) {
	switch {
	case req.Path == "":
		return Page{}, errors.New("the path is empty")
	case min(req.Offset, req.Column, req.Limit, req.Size) < 0:
		return Page{}, errors.New("offset, column and limit cannot be negative")
	case ctx.Err() != nil:
		return Page{}, ctx.Err()
	}
	target, err := g.workspace.Resolve(req.Path)
	if err != nil {
		return Page{}, err
	}
	key, size := fingerprint{name: req.Path, target: target}, cmp.Or(req.Size, g.maxOutput)
	sanitizer, canKeep := g.sanitizer.(reviser)
	if canKeep {
		key.revision = sanitizer.Revision()
	}
	if shown, ok := g.recall(key); ok {
		return shown.page(req, size), nil
	}
	f, err := g.open(ctx, req.Path, target)
	if err != nil {
		return Page{}, err
	}
	page := f.shown.page(req, size)
	if canKeep && page.Truncated {
		key.content = maphash.Bytes(seed, f.raw)
		g.recent.put(key, f.shown)
	}
	return page, nil
}

// A file is one that may be served.
type file struct {
	raw   []byte // as it is stored
	text  []byte // without a byte order mark, and UTF-8 if raw is UTF-16
	shown redacted
}

// open reads the file that name has been resolved to.
func (g *Guard) open(ctx context.Context, name, target string) (file, error) {
	handle, err := g.workspace.Open(target)
	if errors.Is(err, fs.ErrNotExist) {
		return file{}, fmt.Errorf("%q: %w", name, fs.ErrNotExist)
	}
	if err != nil {
		return file{}, err
	}
	defer handle.Close()

	kind := g.judge(g.names(name, target))
	if kind >= keyFile {
		return file{}, blocked(name, kind, "")
	}
	f, err := g.load(handle)
	if err != nil && kind != ordinary {
		return file{}, blocked(name, kind, fmt.Sprintf(" It cannot be checked, as %v.", err))
	}
	if err != nil {
		return file{}, fmt.Errorf("%q cannot be served: %w", name, err)
	}
	f.shown, err = g.show(ctx, name, target, f.text)
	return f, err
}

// show returns what is served of a file with the given text.
func (g *Guard) show(ctx context.Context, name, target string, text []byte) (redacted, error) {
	names := g.names(name, target)
	kind := g.judge(names)
	if kind == dotenvFile {
		names = append(names, ".env") // whatever its own name suggests, as .env.test does
	}
	shown, err := g.redact(ctx, names, text)
	if err != nil {
		return redacted{}, err
	}
	if ok, detail := isHarmless(kind, text, shown); !ok {
		return redacted{}, blocked(name, kind, detail)
	}
	return shown, nil
}

// names returns, with slashes, each name that a file goes by: the given one, the
// one that its links lead to, and what Windows would make of either.
func (g *Guard) names(given, target string) (names []string) {
	for _, name := range []string{target, given} {
		for _, dir := range g.dirs {
			full := name
			if !filepath.IsAbs(full) {
				full = filepath.Join(dir, name)
			}
			if rel, err := filepath.Rel(dir, full); err == nil && filepath.IsLocal(rel) {
				name = rel
				break
			}
		}
		name = filepath.ToSlash(filepath.Clean(name))
		for _, spelling := range []string{name, asOnWindows(name)} {
			if !slices.Contains(names, spelling) {
				names = append(names, spelling)
			}
		}
	}
	return names
}

// judge returns the strictest kind among a file's names.
func (g *Guard) judge(names []string) (strictest kind) {
	for _, name := range names {
		switch name = fold(name); {
		case g.allow.match(name) && fs.ValidPath(name) && !filepath.IsAbs(name):
		case g.block.match(name):
			return listed
		default:
			strictest = max(strictest, kindOf(name))
		}
	}
	return strictest
}

// load reads a text file. It gives up on a binary one at its first NUL byte.
func (g *Guard) load(handle fs.File) (file, error) {
	info, err := handle.Stat()
	if err != nil {
		return file{}, err
	}
	if err := g.mustBeServable(info.Size(), nil); err != nil {
		return file{}, err
	}
	var raw, text bytes.Buffer
	decoded := textfile.NewReader(io.TeeReader(io.LimitReader(handle, g.maxFileSize+1), &raw)) // it may be growing
	for {
		n, readErr := io.CopyN(&text, decoded, 64<<10)
		if err := g.mustBeServable(int64(raw.Len()), text.Bytes()[text.Len()-int(n):]); err != nil {
			return file{}, err
		}
		if errors.Is(readErr, io.EOF) {
			return file{raw: raw.Bytes(), text: text.Bytes()}, nil
		}
		if readErr != nil {
			return file{}, readErr
		}
	}
}

func (g *Guard) mustBeServable(size int64, text []byte) error {
	switch {
	case size > g.maxFileSize:
		return fmt.Errorf("it is larger than the limit of %g MiB", float64(g.maxFileSize)/(1<<20))
	case bytes.IndexByte(text, 0) >= 0:
		return errors.New("it holds NUL bytes, like a binary file or UTF-16 without a byte order mark; " +
			"if it is text, save it as UTF-8")
	}
	return nil
}
