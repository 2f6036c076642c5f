package envimport

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/internal/project"
	"github.com/tongs/tongs/ref"
)

// A Usage is a file that is given stored secrets.
type Usage struct {
	Path string
	Uses []project.Use

	place *project.Place
	file  *File
}

// usages returns the files of a place, with the placeholders that they are given and keep accepts.
func usages(p *project.Place, keep func(project.Use) bool) (all []Usage) {
	names := p.Names()
	if p.Record != nil {
		names = slices.Concat(names, slices.Collect(maps.Keys(p.Record.Files)))
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		file, err := openFile(p.Path(name))
		if err != nil {
			continue // nothing can load it
		}
		uses := slices.DeleteFunc(project.Uses(file.doc, p.Loader().Dialects(file.doc)...), func(u project.Use) bool {
			return !keep(u) || !p.Accepts(name, u.Ref)
		})
		if len(uses) > 0 {
			all = append(all, Usage{p.Path(name), uses, p, file})
		}
	}
	return all
}

// Variable returns where the project around dir takes the named variable from a secret.
// With a mode, only the file that wins in it counts.
func Variable(records project.Records, dir, name, mode string) ([]Usage, error) {
	p, found, err := records.Find(dir)
	if err != nil || !found {
		return nil, err
	}
	all := usages(p, func(u project.Use) bool { return u.Entry.Name == name })
	if err := project.CheckMode(mode, p.Names()); err != nil || mode == "" {
		return all, err
	}
	for _, file := range project.Orders(p.Loader(), mode)[0] {
		if i := slices.IndexFunc(all, func(u Usage) bool { return u.file.Name == file }); i >= 0 {
			return all[i : i+1], nil
		}
	}
	return nil, nil
}

// PlainIn returns a file of the project around dir that sets the named variable without a reference, or "".
func PlainIn(records project.Records, dir, name string) string {
	p, found, err := records.Find(dir)
	if err != nil || !found {
		return ""
	}
	for _, file := range p.Names() {
		if doc, err := project.ReadFile(p.Path(file)); err == nil && slices.ContainsFunc(p.Loader().Dialects(doc)[0].Entries(doc), func(e dotenv.Entry) bool {
			return e.Name == name && !dotenv.Placeholder().MatchString(e.Body)
		}) {
			return file
		}
	}
	return ""
}

// Users returns the files that use r: those of every recorded project, and those around dir.
func Users(records project.Records, dir string, r ref.Ref) (all []Usage) {
	dirs := []string{dir}
	for _, record := range records.All() {
		dirs = append(dirs, record.Folders()...)
	}
	for _, dir := range dirs {
		p, found, err := records.Find(dir)
		if err != nil || !found {
			continue // it is gone
		}
		for _, u := range usages(p, func(u project.Use) bool { return u.Ref.WithoutField() == r }) {
			if !slices.ContainsFunc(all, func(seen Usage) bool { return os.SameFile(seen.file.info, u.file.info) }) {
				all = append(all, u)
			}
		}
	}
	return all
}

// IsRecorded reports whether the file is in a recorded project, which [Usage.Repoint] needs.
func (u Usage) IsRecorded() bool { return u.place.Record != nil }

// Repoint makes the file use to in place of its uses. What a person has said of it still holds.
func (u Usage) Repoint(ctx context.Context, records project.Records, to ref.Ref) error {
	var edits []dotenv.Edit
	for _, use := range u.Uses {
		edits = append(edits, dotenv.Edit{Start: use.Start, End: use.Start + len(use.Text), Text: placeholder(to)})
	}
	doc, err := u.file.doc.With(edits)
	if err != nil {
		return err
	}
	d, from := u.place.Loader().Dialects(doc)[0], u.Uses[0].Ref
	_, err = records.Update(ctx, u.place.Name(), func(r *project.Record) error {
		for name, f := range r.Files {
			if name != filepath.Base(u.Path) && f.Path != u.file.path {
				continue
			}
			f.Accept(to)
			f.Dispute(to, f.Disputes[from])
			for i, e := range d.Entries(u.file.doc) {
				if now := project.Digest(d.Entries(doc)[i]); slices.Contains(f.Entries, project.Digest(e)) && !slices.Contains(f.Entries, now) {
					f.Entries = append(f.Entries, now)
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return u.file.write(doc)
}

// Forget drops what the records say of r's value, which has been replaced. If it is gone, they
// forget r too, so that no file is given the next secret of that name unasked.
func Forget(ctx context.Context, records project.Records, r ref.Ref, gone bool) error {
	for _, record := range records.All() {
		if !slices.ContainsFunc(slices.Collect(maps.Values(record.Files)), func(f *project.FileRecord) bool {
			return f.Disputes[r] != nil || gone && slices.Contains(f.Refs, r)
		}) {
			continue
		}
		_, err := records.Update(ctx, record.Name, func(record *project.Record) error {
			for _, f := range record.Files {
				f.Dispute(r, nil)
				f.Refs = slices.DeleteFunc(f.Refs, func(other ref.Ref) bool { return gone && other == r })
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
