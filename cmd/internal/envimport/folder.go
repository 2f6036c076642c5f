package envimport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/internal/project"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

// A Folder is the files that one command works on, and their project.
type Folder struct {
	Place *project.Place
	Files []*File
	// Project is set by [Folder.Claim].
	Project string
	// Loader is the recorded one, or else a guess, which Manifest gave away.
	Loader   dotenv.Loader
	Manifest string
	// Managers gives an undo the secrets that are not in the store.
	Managers resolver.Resolver

	records project.Records
	// rivals are the loaders that may be in use as well as a guess.
	rivals []dotenv.Loader
	// others are the folder's further .env files, as far as they can be read.
	others []*File
}

// ErrNoFile means that a folder has no .env file.
var ErrNoFile = errors.New("there is no .env file in this folder; go to the project's, or name a file")

// Open reads the named file in dir. With no name, it reads the whole family.
func Open(records project.Records, dir, name string) (*Folder, error) {
	place, err := records.At(dir)
	if err != nil {
		return nil, err
	}
	f, wanted := &Folder{Place: place, records: records}, []string{name}
	if name == "" {
		if wanted = place.Names(); len(wanted) == 0 {
			return nil, ErrNoFile
		}
	}
	for _, name := range wanted {
		file, err := openFile(place.Path(name))
		if err != nil {
			return nil, err
		}
		if same := f.sameAs(file); same != nil {
			same.aliases = append(same.aliases, name)
		} else {
			f.Files = append(f.Files, file)
		}
	}
	siblings := slices.Concat(project.Siblings(place.Dir), place.Names())
	slices.Sort(siblings)
	for _, name := range slices.Compact(siblings) {
		other, err := openFile(place.Path(name))
		if err != nil || slices.Contains(wanted, name) {
			continue
		}
		if same := f.sameAs(other); same != nil {
			same.aliases = append(same.aliases, name)
		} else {
			f.others = append(f.others, other)
		}
	}
	f.guessLoader()
	return f, nil
}

func (f *Folder) sameAs(file *File) *File {
	if i := slices.IndexFunc(f.Files, func(other *File) bool { return other.path == file.path }); i >= 0 {
		return f.Files[i]
	}
	return nil
}

func (f *Folder) guessLoader() {
	record := cmp.Or(f.Place.Record, &project.Record{})
	if f.Loader, f.Manifest, f.rivals = record.Loader, "", nil; f.Loader != "" && !record.Contested {
		return
	}
	for _, guess := range f.Place.Guesses() {
		if f.Loader == "" {
			f.Loader, f.Manifest = guess.Loader, guess.Manifest
		} else if guess.Loader != f.Loader {
			f.rivals = append(f.rivals, guess.Loader)
		}
	}
	// A Compose file does not show that no program reads the files too. Between them, these two
	// stand for the others, but for those that expand nothing and so could not use ${NAME}.
	if f.Loader == dotenv.Compose {
		f.rivals = append(f.rivals, dotenv.Python, dotenv.DotenvExpand)
	}
}

// withRivals returns the ways in which the project's loader may read files, and then those of its rivals.
func (f *Folder) withRivals(files ...*dotenv.File) []*dotenv.Dialect {
	all := f.Place.Dialects(f.Loader, files...)
	for _, rival := range f.rivals {
		all = append(all, rival.Dialects()...)
	}
	return all
}

// UseLoader overrules the guess, or the record.
func (f *Folder) UseLoader(loader dotenv.Loader) { f.Loader, f.Manifest, f.rivals = loader, "", nil }

// dialects returns the ways in which the project may read file. The first is the one to go by.
func (f *Folder) dialects(file *dotenv.File) []*dotenv.Dialect {
	return f.Place.Dialects(f.Loader, file)
}

func (f *Folder) uses(file *File) []project.Use {
	return f.Place.Uses(file.doc, f.dialects(file.doc)...)
}

// referredTo returns the project whose imported secrets the files refer to, or "".
func (f *Folder) referredTo() string {
	for _, file := range slices.Concat(f.Files, f.others) {
		for _, u := range f.uses(file) {
			name, hashed := project.Owner(u.Ref)
			if text := u.Ref.String(); !hashed && project.CheckName(name) == nil &&
				(strings.HasPrefix(text, "local://"+name+"/.env") || strings.HasPrefix(text, project.Prefix(name, file.Name))) {
				return name
			}
		}
	}
	return ""
}

// Claim settles the project's name. By default it is the recorded one, the one in the files'
// references, or the folder's. If another folder has that name, and this one may be a copy of
// it, isCopy must have a person say so.
func (f *Folder) Claim(name string, isCopy func(*project.Record) error) error {
	if own := f.Place.Name(); own != "" {
		if f.Project = own; name != "" && !strings.EqualFold(name, own) {
			return fmt.Errorf("this folder is the project %s already", own)
		}
		return nil
	}
	referred := f.referredTo()
	f.Project = cmp.Or(name, referred, f.Place.Former, project.NameOf(f.Place.Identity()))
	if err := project.CheckName(f.Project); err != nil {
		return fmt.Errorf("--project: %w", err)
	}
	other, err := f.records.Get(f.Project)
	if err != nil || other == nil {
		return err
	}
	if !strings.EqualFold(referred, other.Name) && f.Place.Former != other.Name && slices.ContainsFunc(other.Dirs, exists) {
		return taken(other)
	}
	if err := isCopy(other); err != nil {
		return err
	}
	f.Project, f.Place.Record, f.Place.Former = other.Name, other, ""
	if f.Manifest != "" || f.Loader == "" {
		f.guessLoader()
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func taken(other *project.Record) error {
	return fmt.Errorf("the project in %s is called %s too; give this one another name, with `tongs secret import --project NAME`",
		strings.Join(other.Dirs, " and "), other.Name)
}

// Record saves the claim and the loader, and what change adds.
func (f *Folder) Record(ctx context.Context, change func(*project.Record)) error {
	r, err := f.records.Update(ctx, f.Project, func(r *project.Record) error {
		if cmp.Or(f.Place.Record, &project.Record{}).Dirs == nil && r.Dirs != nil && !slices.Contains(r.Dirs, f.Place.Identity()) { // since the claim
			return taken(r)
		}
		r.AddFolder(f.Place)
		r.Loader, r.Contested, r.Alias = f.Loader, f.rivals != nil, cmp.Or(f.Place.Record, r).Alias
		change(r)
		return nil
	})
	if err == nil {
		f.Place.Record = r
	}
	return err
}

// accept lets the file, under each of its names, have a secret for the named variable. It
// notes which files set that too, so that an agent gains nothing by removing them.
func (f *Folder) accept(r *project.Record, file *File, variable string, secret ref.Ref) {
	var rivals []string
	for _, other := range slices.Concat(f.Files, f.others) {
		if other != file && f.sets(other.doc, variable) {
			rivals = append(rivals, other.names()...)
		}
	}
	for _, name := range file.names() {
		r.File(name).Accept(secret)
		r.File(name).Rival(secret, rivals)
	}
}

func (f *Folder) sets(doc *dotenv.File, variable string) bool {
	return slices.ContainsFunc(f.dialects(doc)[0].Entries(doc), func(e dotenv.Entry) bool { return e.Name == variable && !e.Bare })
}

// accepted returns the placeholders of the file for which a person has vouched.
func (f *Folder) accepted(file *File) []project.Use {
	return slices.DeleteFunc(f.uses(file), func(u project.Use) bool {
		return !slices.ContainsFunc(file.names(), func(name string) bool { return f.Place.Accepts(name, u.Ref) })
	})
}

// Unaccepted returns the references that no person has vouched for, for each file that has any.
func (f *Folder) Unaccepted() (all []*project.Unaccepted) {
	for _, file := range f.Files {
		for _, name := range file.names() {
			uses := slices.DeleteFunc(f.uses(file), func(u project.Use) bool { return f.Place.Accepts(name, u.Ref) || u.HasVariables() })
			if len(uses) > 0 {
				all = append(all, &project.Unaccepted{Place: f.Place, File: name, Uses: uses})
			}
		}
	}
	return all
}

func (f *Folder) judge() project.Judge {
	var entries []dotenv.Entry
	for _, file := range slices.Concat(f.Files, f.others) {
		entries = append(entries, f.dialects(file.doc)[0].Entries(file.doc)...)
	}
	return project.NewJudge([]string{f.Project, filepath.Base(f.Place.Identity())}, entries)
}
