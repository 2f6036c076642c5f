// Package project gives a command the variables that it had before its project's .env
// files were imported, or says why it cannot.
//
// The files are in the workspace, where an agent or a stranger may have written them, so
// they grant nothing. What a person has imported or accepted is in a [Record], in Tongs'
// home. [Records.Find] leads from a folder to its files and their record, [Records.Plan]
// works out which secrets a command needs, and [Env.Bind] turns those into variables.
package project

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/atomicfile"
	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/internal/filelock"
	"github.com/tongs/tongs/internal/lazy"
	"github.com/tongs/tongs/internal/versioned"
	"github.com/tongs/tongs/ref"
)

const recordVersion = 1

// A Record is what a person has said about a project. It holds no value.
type Record struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	// Dirs are its folders. One stands for the same folder in every worktree too.
	Dirs []string `json:"dirs"`
	// Stamps are those of its Dirs.
	Stamps map[string]Stamp `json:"stamps,omitempty"`
	Loader dotenv.Loader    `json:"loader,omitempty"`
	// Contested tells that the loader is a guess, and another is likely too.
	Contested bool `json:"contested,omitempty"`
	// Alias is its name in its files' references, if that is another project's here.
	Alias string `json:"alias,omitempty"`
	// Files are by their names in the folder.
	Files map[string]*FileRecord `json:"files"`
}

// A FileRecord is what a person has said about one file.
type FileRecord struct {
	// Refs are the references that it is given.
	Refs []ref.Ref `json:"refs,omitempty"`
	// Moved are those of them that an import has stored in a manager.
	Moved []ref.Ref `json:"moved,omitempty"`
	// Entries holds the [Digest] of each entry that it had at the import. Each worktree or clone
	// may have its own copy, so they are by where the file led, with links followed.
	Entries map[string][]string `json:"entries_by_path,omitempty"`
	// Rivals names the family's other files that set a secret's variable too.
	Rivals map[ref.Ref][]string `json:"rivals,omitempty"`
	// Disputes names the loaders that read a secret otherwise than it was stored.
	Disputes map[ref.Ref][]dotenv.Loader `json:"disputes,omitempty"`
}

// AddFolder makes p one of the project's folders. A new one takes the place of those that are gone.
func (r *Record) AddFolder(p *Place) {
	if !slices.Contains(r.Dirs, p.Identity()) {
		r.Dirs = append(slices.DeleteFunc(r.Dirs, func(dir string) bool { _, err := os.Stat(dir); return err != nil }), p.Identity())
	}
	maps.DeleteFunc(r.Stamps, func(dir string, _ Stamp) bool { return !slices.Contains(r.Dirs, dir) })
	if r.Stamps == nil {
		r.Stamps = map[string]Stamp{}
	}
	r.Stamps[p.Identity()] = p.checkout.stamp(p.Dir)
}

// File returns the record of the named file, which it adds if need be.
func (r *Record) File(name string) *FileRecord {
	if r.Files == nil {
		r.Files = map[string]*FileRecord{}
	}
	if r.Files[name] == nil {
		r.Files[name] = &FileRecord{}
	}
	return r.Files[name]
}

// Accept lets the file be given refs.
func (f *FileRecord) Accept(refs ...ref.Ref) {
	for _, r := range refs {
		if !slices.Contains(f.Refs, r) {
			f.Refs = append(f.Refs, r)
		}
	}
}

// Dispute notes the loaders that read a secret otherwise, if any do.
func (f *FileRecord) Dispute(secret ref.Ref, loaders []dotenv.Loader) {
	note(&f.Disputes, secret, loaders)
}

// Rival notes the files that set a secret's variable too, if any do.
func (f *FileRecord) Rival(secret ref.Ref, files []string) { note(&f.Rivals, secret, files) }

// Saw notes the digests of the entries in the file's copy at path.
func (f *FileRecord) Saw(path string, digests []string) {
	maps.DeleteFunc(f.Entries, func(other string, _ []string) bool { return existing(other) == nil })
	note(&f.Entries, path, digests)
}

func note[K comparable, V any](notes *map[K][]V, key K, values []V) {
	if delete(*notes, key); values == nil {
		return
	}
	if *notes == nil {
		*notes = map[K][]V{}
	}
	(*notes)[key] = values
}

// Digest tells whether an entry is still as it was written.
func Digest(e dotenv.Entry) string {
	sum := sha256.Sum256([]byte(e.Name + "=" + e.Quote + e.Body))
	return fmt.Sprintf("%x", sum[:16])
}

// Records is the folder that holds a file for each project. The empty one holds none.
type Records string

func (rs Records) path(name string) string {
	return filepath.Join(string(rs), strings.ToLower(name)+".json") // as some file systems would
}

// Get returns the named project's record, or nil if there is none.
func (rs Records) Get(name string) (*Record, error) {
	if rs == "" || CheckName(name) != nil {
		return nil, nil //nolint:nilerr // no project has such a name
	}
	text, err := os.ReadFile(rs.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var r Record
	intact := json.Unmarshal(text, &r) == nil && strings.EqualFold(r.Name, name) && !slices.Contains(slices.Collect(maps.Values(r.Files)), nil)
	if err := versioned.Check(rs.path(name), r.Version, recordVersion, intact, "delete it, and run `tongs secret import` in the project's folder"); err != nil {
		return nil, err
	}
	return &r, nil
}

// All returns the records that can be read. One that cannot concerns only its own
// project, whose files name it.
func (rs Records) All() (all []*Record) {
	entries, _ := os.ReadDir(string(rs)) // a missing folder has none
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			if r, _ := rs.Get(name); r != nil {
				all = append(all, r)
			}
		}
	}
	return all
}

// Update changes the named record, or a new one. Other writers wait.
func (rs Records) Update(ctx context.Context, name string, change func(*Record) error) (*Record, error) {
	unlock, err := filelock.Lock(ctx, filepath.Join(string(rs), "lock"), 0)
	if err != nil {
		return nil, err
	}
	defer unlock()
	r, err := rs.Get(name)
	if err != nil {
		return nil, err
	}
	if r == nil {
		r = &Record{Version: recordVersion, Name: name}
	}
	if err := change(r); err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return nil, err
	}
	return r, atomicfile.WriteFile(rs.path(name), append(text, '\n'), 0o600)
}

var (
	unfit = lazy.Regexp(`[^\pL\p{Nd}_.-]+`)
	// hashedName matches how format 1 of a rewritten file names a project: by its folder, and a hash of the file's path.
	hashedName = lazy.Regexp(`-[0-9a-f]{8}$`)
)

// Segment makes name fit to be part of a reference.
func Segment(name string) string { return unfit().ReplaceAllString(name, "_") }

func shortSegment(name string) string { return fmt.Sprintf("%.40s", Segment(name)) }

// NameOf returns the name that a project in dir has by default.
func NameOf(dir string) string {
	if name := strings.Trim(shortSegment(filepath.Base(dir)), "._-"); name != "" {
		return name
	}
	return "project"
}

// CheckName does not quote name, which may be a secret in the wrong place.
func CheckName(name string) error {
	if name != NameOf(name) {
		return errors.New("a project's name has up to 40 letters and digits, with dots, dashes or _ between them")
	}
	return nil
}

// Prefix starts the references of the secrets that are imported from a project's file.
func Prefix(project, file string) string {
	return "local://" + project + "/" + shortSegment(file) + "/"
}

// hashedPrefix is the [Prefix] of format 1. Only an import of the file at path has made it.
func hashedPrefix(path string) string {
	sum := sha256.Sum256([]byte(path))
	return Prefix(fmt.Sprintf("%s-%x", NameOf(filepath.Dir(path)), sum[:4]), filepath.Base(path))
}

// Owner returns the project in a reference of the form that an import makes, or "". Hashed
// tells that it has the form of format 1, which names no record.
func Owner(r ref.Ref) (project string, hashed bool) {
	parts := strings.Split(r.Path(), "/")
	if r.Scheme() != "local" || len(parts) != 3 || r.Field() != "" {
		return "", false
	}
	return parts[0], hashedName().MatchString(parts[0])
}
