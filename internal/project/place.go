package project

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/ref"
)

// A Place is a folder with .env files.
type Place struct {
	// Dir is absolute, with no link in it.
	Dir string
	// Record is nil if nothing was imported or accepted there.
	Record *Record
	// Former names the project of an earlier folder at this path, if it has no Record.
	Former string

	// root is the record's folder: Dir, or one above it.
	root     string
	checkout checkout
	// nearer are the files that the search passed on its way up, as they hold no reference.
	nearer []string
}

// At returns the place that is dir itself.
func (rs Records) At(dir string) (*Place, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	p := &Place{Dir: dir, root: dir, checkout: checkoutOf(dir)}
	p.Record, p.Former = p.checkout.recordAt(rs.All(), dir)
	return p, nil
}

func (c checkout) recordAt(all []*Record, dir string) (_ *Record, former string) {
	identity := c.inMain(dir)
	for _, r := range all {
		if !slices.Contains(r.Dirs, identity) {
			continue
		}
		if s, stamped := r.Stamps[identity]; !stamped || c.has(dir, s) {
			return r, ""
		}
		former = r.Name
	}
	return nil, former
}

// Find returns the nearest place, from dir upwards, that has references or a record. It
// never leaves a repository. If there is none, it returns dir, and found is false.
func (rs Records) Find(dir string) (_ *Place, found bool, _ error) {
	start, err := rs.At(dir)
	if err != nil {
		return nil, false, err
	}
	all, p := rs.All(), *start
	for dir := start.Dir; ; dir = filepath.Dir(dir) {
		record, former := p.checkout.recordAt(all, dir)
		if p.Record = record; !found {
			p.Dir, p.root, p.Former = dir, dir, former
			paths := p.paths()
			if found = p.Record != nil || slices.ContainsFunc(paths, holdsReferences); !found {
				p.nearer = append(p.nearer, paths...)
			}
		}
		if p.Record != nil {
			p.root = dir
			return &p, true, nil
		}
		if dir == p.checkout.top || dir == filepath.Dir(dir) {
			break
		}
	}
	if !found {
		return start, false, nil
	}
	return &p, true, nil
}

// FolderIn returns the folder, relative to dir, from which the named project is found, if that is dir or below it.
func (rs Records) FolderIn(dir, name string) (rel string, ok bool) {
	p, _, err := rs.Find(dir)
	if err == nil && strings.EqualFold(p.Name(), name) {
		return ".", true
	}
	r, _ := rs.Get(name) // a call says what is wrong with it
	if r == nil {
		return "", false
	}
	for _, folder := range r.Folders() {
		if rel, err := filepath.Rel(dir, folder); err == nil && filepath.IsLocal(rel) {
			return filepath.ToSlash(rel), true
		}
	}
	return "", false
}

// Identity is how a record names the folder, which is alike in all worktrees.
func (p *Place) Identity() string { return p.checkout.inMain(p.Dir) }

// Name returns the project's name, which is empty if it has no record.
func (p *Place) Name() string {
	if p.Record == nil {
		return ""
	}
	return p.Record.Name
}

// Loader returns the recorded loader. Without a record, it guesses.
func (p *Place) Loader() dotenv.Loader {
	if p.Record != nil {
		return p.Record.Loader
	}
	if guesses := p.Guesses(); len(guesses) > 0 {
		return guesses[0].Loader
	}
	return ""
}

// Guesses looks in the folder's manifests, or else in the nearest above it in its repository.
func (p *Place) Guesses() []Guess {
	for dir := p.Dir; ; dir = filepath.Dir(dir) {
		if found := Guesses(dir); found != nil || p.checkout.top == "" || dir == p.checkout.top {
			return found
		}
	}
}

// Names returns those of the family's files.
func (p *Place) Names() []string {
	names := slices.Concat(Family(p.Dir), Family(p.Identity()))
	slices.Sort(names)
	return slices.Compact(names)
}

// Path returns where the named file is. A worktree lacks those that git ignores, and takes
// them from the main one.
func (p *Place) Path(name string) string {
	return cmp.Or(firstFile(p.Dir, []string{name}), firstFile(p.Identity(), []string{name}), filepath.Join(p.Dir, name))
}

func (p *Place) paths() (paths []string) {
	for _, name := range p.Names() {
		paths = append(paths, p.Path(name))
	}
	return paths
}

func (p *Place) fileRecord(name string) *FileRecord {
	if p.Record == nil || p.Record.Files[name] == nil {
		return &FileRecord{}
	}
	return p.Record.Files[name]
}

// Accepts reports whether the named file is given r: an import has stored it for that file,
// or a person has accepted it there.
func (p *Place) Accepts(name string, r ref.Ref) bool {
	return slices.Contains(p.fileRecord(name).Refs, r) || p.Former == "" && slices.ContainsFunc([]string{p.Dir, p.Identity()}, func(dir string) bool {
		return strings.HasPrefix(r.String(), hashedPrefix(filepath.Join(dir, name)))
	})
}

// Owns reports whether a pattern is the one that format 1 gave a command for one of the place's files.
func (p *Place) Owns(pattern ref.Pattern) bool {
	return slices.ContainsFunc(p.Names(), func(name string) bool { return pattern.String() == hashedPrefix(filepath.Join(p.Dir, name))+"*" })
}

// openRegular never waits, should a pipe have taken a file's place.
func openRegular(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		f.Close()
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return f, nil
}

// ReadFile reads the regular file at path.
func ReadFile(path string) (*dotenv.File, error) {
	f, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	file, err := dotenv.Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Base(path), err)
	}
	return file, nil
}

func holdsReferences(path string) bool {
	f, err := ReadFile(path)
	return err == nil && len(Uses(f, dotenv.Dotenv.Dialects()...)) > 0
}
