package envimport

import (
	"context"
	"fmt"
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
		uses := slices.DeleteFunc(p.Uses(file.doc, p.Loader().Dialects(file.doc)...), func(u project.Use) bool {
			return !keep(u) || !p.Accepts(name, u.Ref)
		})
		if len(uses) > 0 {
			all = append(all, Usage{p.Path(name), uses, p, file})
		}
	}
	return all
}

// Variable returns where the project around dir takes the named variable from a secret.
// With a mode, only the file that wins in it counts, and no other mode may share its secret.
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
		entry, set := lastEntry(p, file, name)
		if !set {
			continue
		}
		i := slices.IndexFunc(all, func(u Usage) bool { return u.file.Name == file && u.Uses[len(u.Uses)-1].Entry == entry })
		if i < 0 {
			return nil, fmt.Errorf("in that mode, %s sets %s, with no secret of its own; write the value there, and run `tongs secret import --rewrite --secret %[2]s`", file, name)
		}
		secret := all[i].Uses[len(all[i].Uses)-1].Ref
		if own := ".env." + mode; file != own && file != own+".local" || len(usages(p, func(u project.Use) bool { return u.Ref == secret })) > 1 {
			return nil, fmt.Errorf("%s takes %s, which serves other modes too; to mean it for them all, give that name and no mode. "+
				"For this mode alone, write the value in %s, and run `tongs secret import --rewrite`", name, secret, own)
		}
		return all[i : i+1], nil
	}
	return nil, nil
}

// lastEntry returns the assignment to a variable that counts in the named file.
func lastEntry(p *project.Place, file, variable string) (last dotenv.Entry, set bool) {
	if doc, err := project.ReadFile(p.Path(file)); err == nil { // or nothing can load it
		for _, e := range p.Loader().Dialects(doc)[0].Entries(doc) {
			if e.Name == variable && !e.Bare {
				last, set = e, true
			}
		}
	}
	return last, set
}

// PlainIn returns a file of the project around dir that sets the named variable without a reference, or "".
func PlainIn(records project.Records, dir, name string) string {
	p, found, err := records.Find(dir)
	if err != nil || !found {
		return ""
	}
	for _, file := range p.Names() {
		if e, set := lastEntry(p, file, name); set && !dotenv.Placeholder().MatchString(e.Body) {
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
		edits = append(edits, dotenv.Edit{Start: use.Start, End: use.Start + len(use.Text), Text: u.place.Placeholder(to)})
	}
	doc, err := u.file.doc.With(edits)
	if err != nil {
		return err
	}
	d, from := u.place.Loader().Dialects(doc)[0], u.Uses[0].Ref
	_, err = records.Update(ctx, u.place.Name(), func(r *project.Record) error {
		for name, f := range r.Files {
			if name != filepath.Base(u.Path) && f.Entries[u.file.path] == nil {
				continue
			}
			f.Accept(to)
			f.Dispute(to, f.Disputes[from])
			f.Rival(to, f.Rivals[from])
			for i, e := range d.Entries(u.file.doc) {
				for path, seen := range f.Entries {
					if now := project.Digest(d.Entries(doc)[i]); slices.Contains(seen, project.Digest(e)) && !slices.Contains(seen, now) {
						f.Entries[path] = append(seen, now)
					}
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
