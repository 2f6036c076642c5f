package project

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/advice"
	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/internal/lazy"
	"github.com/tongs/tongs/ref"
)

// ErrUnaccepted is the kind of every [Unaccepted].
var ErrUnaccepted = errors.New("a reference is not accepted")

// Unaccepted is the error for references in a file that no person has vouched for.
type Unaccepted struct {
	Place *Place
	// File is the file's name in the place.
	File string
	Uses []Use
}

// Is makes it an [ErrUnaccepted].
func (u *Unaccepted) Is(target error) bool { return target == ErrUnaccepted }
func (u *Unaccepted) Error() string        { return u.Unwrap().Error() }

func (u *Unaccepted) Unwrap() error {
	first := u.Uses[0]
	return advice.Add(fmt.Errorf("%s: line %d: no import has stored %s for this file", u.File, first.Entry.Line, first.Ref),
		"a person can accept it with `tongs run` in their own terminal, or store missing values with `tongs secret fill`")
}

// checkAccepted refuses the first of files that uses one of refs, and may not.
func (e *Env) checkAccepted(files []*source, refs []ref.Ref) error {
	if e.req.Agent != nil && !e.req.Agent.Granted {
		return nil
	}
	wanted := map[ref.Ref]bool{}
	for _, r := range refs {
		wanted[r] = true
	}
	for _, s := range files {
		refused := &Unaccepted{Place: s.place, File: s.name}
		for _, u := range s.uses {
			if !wanted[u.Ref] || s.place.Accepts(s.name, u.Ref) {
				continue
			}
			name, _ := Owner(u.Ref)
			owner, err := e.records.Get(name)
			if err != nil {
				return err
			}
			// Naming a file vouches for it, but not for its taking what another project has imported.
			if !s.named || e.req.Agent != nil || owner != nil && owner.Name != s.place.Name() && owner.Imported(u.Ref) {
				refused.Uses = append(refused.Uses, u)
			}
		}
		if refused.Uses != nil {
			return refused
		}
	}
	return nil
}

// checkGrant keeps from an agent the secrets that its mode overrides. It goes by the record,
// as the agent may have removed what overrides them.
func (e *Env) checkGrant() error {
	if a := e.req.Agent; a == nil || !a.Granted || a.Only != "" {
		return nil
	}
	for _, s := range e.sources {
		for _, u := range s.uses {
			rival := s.place.fileRecord(s.name).overrider(s.name, u.Ref, Orders(e.loader, e.req.Mode))
			if rival != "" && slices.Contains(e.Refs, u.Ref) && !slices.ContainsFunc(e.sources, func(other *source) bool {
				return other.name == rival && other.place.Accepts(rival, u.Ref)
			}) {
				return fmt.Errorf("%s: line %d: at the import, %s overrode %s, so the command does not get this secret; "+
					"if that is to change, a person can import again", s.label, u.Entry.Line, rival, s.labelOf(u.Entry))
			}
		}
	}
	return nil
}

// overrider returns a file that wins over this one, which has that name, about secret. It is empty if none does in any of orders.
func (f *FileRecord) overrider(name string, secret ref.Ref, orders [][]string) (rival string) {
	for _, order := range orders {
		if at := slices.Index(order, name); at >= 0 {
			i := slices.IndexFunc(order[:at], func(other string) bool { return slices.Contains(f.Rivals[secret], other) })
			if i < 0 {
				return ""
			}
			rival = order[i]
		}
	}
	return rival
}

// Imported reports whether an import has stored r for the project.
func (r *Record) Imported(secret ref.Ref) bool {
	for name, f := range r.Files {
		if strings.HasPrefix(secret.String(), Prefix(r.Name, name)) && slices.Contains(f.Refs, secret) {
			return true
		}
	}
	return false
}

// A Setting is a variable that a file sets.
type Setting struct {
	Name string
	// Label is its name, or its file and line if the name may be a stray secret.
	Label string
}

var (
	identifier   = lazy.Regexp(`\w+`)
	variableName = lazy.Regexp(`^[A-Za-z_]\w*$`)
)

func (s *source) labelOf(e dotenv.Entry) string {
	if !variableName().MatchString(e.Name) || strings.Trim(e.Body, "=") == "" { // a line of base64 ends in = or ==
		return fmt.Sprintf("%s:%d", s.label, e.Line)
	}
	return e.Name
}

// entries yields each file's assignments, once for each dialect in which it is read.
func (e *Env) entries(yield func(*source, dotenv.Entry) bool) {
	type pair struct {
		*source
		*dotenv.Dialect
	}
	seen := map[pair]bool{}
	for _, r := range e.readings {
		for _, s := range r.files {
			if seen[pair{s, r.dialect}] {
				continue
			}
			seen[pair{s, r.dialect}] = true
			for _, entry := range r.dialect.Entries(s.File) {
				if !entry.Bare && !yield(s, entry) {
					return
				}
			}
		}
	}
}

// Changed returns the variables that an agent may have chosen: all but those that stand
// as a person imported them, and use none that does not.
func (e *Env) Changed() (changed []Setting) {
	imported, usedBy := map[*source]map[string]bool{}, map[string][]Setting{}
	for _, s := range e.sources {
		imported[s] = map[string]bool{}
		for _, digest := range slices.Concat(slices.Collect(maps.Values(s.place.fileRecord(s.name).Entries))...) {
			imported[s][digest] = true
		}
	}
	seen := map[string]bool{}
	add := func(settings ...Setting) {
		for _, s := range settings {
			if !seen[s.Name] {
				seen[s.Name], changed = true, append(changed, s)
			}
		}
	}
	for s, entry := range e.entries {
		setting := Setting{entry.Name, s.labelOf(entry)}
		if !imported[s][Digest(entry)] {
			add(setting)
		} else if strings.Contains(entry.Body, "$") {
			for _, name := range identifier().FindAllString(entry.Body, -1) {
				usedBy[name] = append(usedBy[name], setting)
			}
		}
	}
	if e.req.Agent != nil {
		for _, name := range e.req.Agent.Sets {
			add(usedBy[name]...)
		}
	}
	for _, r := range e.readings { // it may have written the scripts too
		for _, name := range slices.Sorted(maps.Keys(r.sets)) {
			add(usedBy[name]...)
		}
	}
	for done := 0; done != len(changed); done++ { // the list grows meanwhile
		add(usedBy[changed[done].Name]...)
	}
	return changed
}

// Passed returns each variable's values as they are written, if Tongs sets the files' plain settings too.
func (e *Env) Passed() map[string][]ref.Template {
	values := map[string][]ref.Template{}
	for _, entry := range e.entries {
		if t, _ := ref.ParseTemplate(entry.Body); e.all { // the plan has checked it
			values[entry.Name] = append(values[entry.Name], t)
		}
	}
	return values
}
