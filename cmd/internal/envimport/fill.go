package envimport

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/internal/project"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/local"
)

// A Gap is a secret that a teammate's import has left in a file, and this store lacks.
type Gap struct {
	project.Use
	File *File
	// Value is empty until it is filled.
	Value resolver.Secret
}

// Gaps returns those of the files, once each. It leaves out a name that is not the project's,
// as a stranger's file must not choose what a service's secret is.
//
// If the project has another name here than in its files, their secrets are stored under that.
func (f *Folder) Gaps(ctx context.Context, store *local.Store) (gaps []*Gap, _ error) {
	if alias := f.referredTo(); alias != "" && !strings.EqualFold(alias, f.Project) && !slices.ContainsFunc(f.Files, func(file *File) bool {
		return slices.ContainsFunc(f.accepted(file), func(u project.Use) bool { owner, _ := project.Owner(u.Ref); return owner == alias })
	}) {
		f.Place.Record = cmp.Or(f.Place.Record, &project.Record{Name: f.Project})
		f.Place.Record.Alias = alias
	}
	entries, err := store.Entries(ctx)
	if err != nil {
		return nil, err
	}
	for _, file := range f.Files {
		for _, u := range f.uses(file) {
			owner, hashed := project.Owner(u.Ref)
			if _, stored := entries[u.Ref.Path()]; !stored && (hashed || strings.EqualFold(owner, f.Project)) {
				gaps, entries[u.Ref.Path()] = append(gaps, &Gap{Use: u, File: file}), local.Entry{}
			}
		}
	}
	return gaps, nil
}

// FillFrom takes values from a plain file, as the project's loader reads it. If the file has the
// name of one of the project's, it is for that one. Otherwise it is for whichever has the variable.
func (f *Folder) FillFrom(name string, plain *dotenv.File, gaps []*Gap) error {
	isFor := func(file *File) bool { return slices.Contains(file.names(), filepath.Base(name)) }
	isNamed := slices.ContainsFunc(f.Files, isFor)
	for _, g := range gaps {
		if isNamed && !isFor(g.File) {
			continue
		}
		value, err := f.valueFor(g, plain)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if i := slices.IndexFunc(f.Files, func(other *File) bool {
			return other != g.File && slices.ContainsFunc(f.uses(other), func(u project.Use) bool { return u.Entry.Name == g.Entry.Name })
		}); value != "" && !isNamed && i >= 0 {
			return fmt.Errorf("both %s and %s have %s; give %s the name of the one that it is for", g.File.Name, f.Files[i].Name, g.Entry.Name, name)
		}
		g.Value = resolver.NewSecret(value)
	}
	return nil
}

// valueFor returns what plain has in the place of g, or "".
func (f *Folder) valueFor(g *Gap, plain *dotenv.File) (value string, _ error) {
	before, after := g.Entry.Body[:g.Start-g.Entry.Start], g.Entry.Body[g.Start-g.Entry.Start+len(g.Text):]
	for _, d := range f.withRivals(plain) {
		for _, e := range slices.Backward(d.Entries(plain)) {
			if e.Name != g.Entry.Name {
				continue
			}
			written, starts := strings.CutPrefix(e.Body, before)
			written, ends := strings.CutSuffix(written, after)
			read := d.Value(e.Quote, written)
			if g.IsWhole() {
				read = d.Load([]*dotenv.File{plain}, nil, nil)[e.Name]
			}
			switch {
			case e.Bare || dotenv.Placeholder().MatchString(written) && strings.Contains(written, "://"):
				return "", nil
			case !starts || !ends:
				return "", fmt.Errorf("line %d: only a part of %s is missing, and the rest differs from %s", e.Line, e.Name, g.File.Name)
			case !dotenv.IsKnown(read) || value != "" && value != read:
				return "", fmt.Errorf("line %d: loaders read %s differently; name the project's with --loader", e.Line, e.Name)
			}
			value = read
			break
		}
	}
	return value, nil
}

// Fill stores the gaps that have a value, and lets their files have them.
func (f *Folder) Fill(ctx context.Context, store *local.Store, gaps []*Gap) error {
	if len(gaps) == 0 {
		return f.Record(ctx, func(*project.Record) {})
	}
	err := store.Edit(ctx, func(entries map[string]local.Entry) error {
		for _, g := range gaps {
			if _, stored := entries[g.Ref.Path()]; stored {
				return fmt.Errorf("%s has been stored meanwhile; run the command again", g.Ref)
			}
			entries[g.Ref.Path()] = local.Entry{Value: g.Value}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return f.Record(ctx, func(r *project.Record) {
		for _, file := range f.Files {
			for _, u := range f.uses(file) {
				if slices.ContainsFunc(gaps, func(g *Gap) bool { return g.Ref == u.Ref }) {
					f.accept(r, file, u.Entry.Name, u.Ref)
				}
			}
		}
	})
}
