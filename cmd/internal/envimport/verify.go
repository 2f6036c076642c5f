package envimport

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/internal/project"
)

// An Ambiguity is the error for a secret whose value depends on a loader that is not known.
type Ambiguity struct {
	where, name string
	a, b        *dotenv.Dialect
}

func (a *Ambiguity) Error() string {
	return fmt.Sprintf("%s: %s and %s read %s differently", a.where, a.a.Name, a.b.Name, a.name)
}

// A trial is the files before and after a rewrite.
type trial struct {
	before, after map[string]*dotenv.File
	// secrets has the values that move, and a stand-in for each that has moved before.
	secrets map[string]string
}

func (p *Plan) newTrial() (t trial, err error) {
	t = trial{map[string]*dotenv.File{}, map[string]*dotenv.File{}, map[string]string{}}
	for _, other := range p.folder.others {
		t.before[other.Name], t.after[other.Name] = other.doc, other.doc
	}
	for _, fp := range p.Files {
		spell := func(s *Secret) string {
			text := fmt.Sprintf("{{local://%x/%d}}", fp.Name, s.start)
			t.secrets[text] = s.value.Reveal()
			return text
		}
		after, err := fp.rewritten(spell)
		if err != nil {
			return t, err
		}
		for _, name := range fp.names() {
			t.before[name], t.after[name] = fp.doc, after
		}
	}
	for _, f := range t.before {
		for _, u := range project.Uses(f, p.folder.dialects(f)...) {
			t.secrets[u.Text] = "\x01" + u.Ref.String()
		}
	}
	return t, nil
}

func pick(files map[string]*dotenv.File, names []string) (picked []*dotenv.File) {
	for _, name := range names {
		if f := files[name]; f != nil {
			picked = append(picked, f)
		}
	}
	return picked
}

// Verify refuses a plan after which a program might see another value than before: with
// each file by itself, or with those of any mode.
func (p *Plan) Verify() error {
	t, err := p.newTrial()
	if err != nil {
		return err
	}
	var orders [][]string
	for _, fp := range p.Files {
		orders = append(orders, []string{fp.Name})
		fp.noteDisputes(t)
	}
	for _, mode := range project.Modes(p.folder.Loader, p.folder.Place.Names()) {
		orders = append(orders, project.Orders(p.folder.Loader, mode)...)
	}
	for _, order := range orders {
		if slices.ContainsFunc(p.Files, func(fp *FilePlan) bool { return slices.Contains(order, fp.Name) }) {
			if err := p.verify(t, order); err != nil {
				return err
			}
		}
	}
	return p.folder.checkStored()
}

func (p *Plan) verify(t trial, order []string) error {
	before, after := pick(t.before, order), pick(t.after, order)
	dialects, own := p.folder.withRivals(before...), len(p.folder.Place.Dialects(p.folder.Loader, before...))
	wants, needed, changed := make([]map[string]string, len(dialects)), map[string]bool{}, map[string]*dotenv.Dialect{}
	for i, d := range dialects {
		wants[i] = d.Load(before, nil, t.secrets)
		got, asWritten := d.Load(after, nil, t.secrets), d.Load(after, nil, nil)
		for name, want := range wants[i] {
			if got[name] != want {
				changed[name] = d
			}
			needed[name] = needed[name] || got[name] != want || asWritten[name] != want
		}
	}
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		if !needed[name] {
			continue
		}
		first := slices.IndexFunc(wants, func(want map[string]string) bool { _, set := want[name]; return set })
		other := slices.IndexFunc(wants, func(want map[string]string) bool { v, set := want[name]; return set && v != wants[first][name] })
		if other < 0 && changed[name] == nil && dotenv.IsKnown(wants[first][name]) {
			continue
		}
		where := locate(t, order, dialects[first], name)
		switch {
		case other >= 0 && (p.folder.Loader == "" || other >= own):
			return &Ambiguity{where, name, dialects[first], dialects[other]}
		case other >= 0:
			return fmt.Errorf("%s: %s and %s read %s differently; write it so that both read it alike", where, dialects[first].Name, dialects[other].Name, name)
		}
		return fmt.Errorf("%s: Tongs cannot be sure to give %s the value that %s does, as it runs a command, refers to itself or "+
			"uses a rare form of $ or quotes; write its value out", where, name, dialects[first].Name)
	}
	return nil
}

// locate names the line that sets a variable.
func locate(t trial, order []string, d *dotenv.Dialect, name string) string {
	for _, file := range order {
		if t.before[file] == nil {
			continue
		}
		for _, e := range slices.Backward(d.Entries(t.before[file])) {
			if e.Name == name {
				return fmt.Sprintf("%s: line %d", file, e.Line)
			}
		}
	}
	return order[0]
}

// noteDisputes finds the loaders that have read a secret otherwise than it will be stored.
func (fp *FilePlan) noteDisputes(t trial) {
	before, after := []*dotenv.File{t.before[fp.Name]}, []*dotenv.File{t.after[fp.Name]}
	for _, loader := range dotenv.Loaders {
		d := loader.Dialects()[0]
		want, got := d.Load(before, nil, t.secrets), d.Load(after, nil, t.secrets)
		for _, s := range fp.Secrets {
			if value, set := want[s.Name]; set && value != got[s.Name] {
				s.disputes = append(s.disputes, loader)
			}
		}
	}
}

// checkStored refuses another loader than the one whose values are stored, if it had others.
func (f *Folder) checkStored() error {
	if f.Place.Record == nil || f.Place.Record.Loader == f.Loader {
		return nil
	}
	for _, file := range slices.Concat(f.Files, f.others) {
		for _, u := range f.uses(file) {
			if slices.Contains(f.Place.Record.File(file.Name).Disputes[u.Ref], f.Loader) {
				return fmt.Errorf("%s: line %d: %s reads %s otherwise than it was stored; run `tongs secret import --undo` first",
					file.Name, u.Entry.Line, f.Loader, u.Entry.Name)
			}
		}
	}
	return nil
}
