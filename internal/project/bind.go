package project

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/advice"
	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/ref"
)

// A Binding is what a command is started with.
type Binding struct {
	// Variables are to be set, over what it has.
	Variables map[string]string
	// Args are to be put in among its arguments, before the one at ArgsAt.
	Args   []string
	ArgsAt int
	// Plain holds, by label, the secrets that its files have in the clear.
	Plain map[string]string
}

// Bind fetches the secrets and returns the command's variables. variables is the request's
// Environ, with any placeholders of the caller's filled in.
func (e *Env) Bind(variables []string, fetch func(ref.Ref) (string, error)) (Binding, error) {
	values, secrets := map[ref.Ref]string{}, e.tokens()
	for _, r := range e.Refs {
		value, err := fetch(r)
		if err != nil {
			return Binding{}, cmp.Or(e.doubt, err) // with a mode, it might not be needed
		}
		if strings.ContainsRune(value, 0) {
			return Binding{}, fmt.Errorf("%s holds a NUL byte, which no variable can", r)
		}
		values[r] = value
	}
	for _, s := range slices.Concat(e.sources, e.compose.sources()) {
		for _, u := range s.uses {
			if value, ok := values[u.Ref]; ok {
				secrets[u.Text] = value
			}
		}
	}
	env := environ(variables)
	stale := e.dropStale(env)
	filled := map[string]string{}
	for name, r := range e.inherited {
		env[name], filled[name] = values[r], values[r]
	}
	preset, err := e.settle(env, secrets, stale)
	if err != nil {
		return Binding{}, err
	}
	for _, name := range stale {
		if _, set := preset[name]; !set {
			return Binding{}, fmt.Errorf("%s is set to a reference already, and none of this run's files sets it; unset it", name)
		}
	}
	if err := e.checkNearer(preset); err != nil {
		return Binding{}, err
	}
	b := Binding{Variables: with(filled, preset), Plain: e.plain(preset)}
	return b, e.bindCompose(&b, env, secrets)
}

// dropStale removes from env, and returns, the variables that hold a reference of the
// project's, because a shell or an editor has loaded a rewritten file.
func (e *Env) dropStale(env map[string]string) (stale []string) {
	own := e.tokens()
	isOwn := func(text string) bool {
		return own[text] != "" || e.place != nil && e.place.Record != nil && strings.HasPrefix(text, "{{local://"+cmp.Or(e.place.Record.Alias, e.place.Name())+"/")
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if own[env[name]] != "" || slices.ContainsFunc(dotenv.Placeholder().FindAllString(env[name], -1), isOwn) {
			stale = append(stale, name)
			delete(env, name)
		}
	}
	return stale
}

// load returns what the files give the scope's programs. With nil secrets, they are read as they are.
func (r reading) load(env, secrets map[string]string) map[string]string {
	first := r.dialect
	if r.byNode {
		first = dotenv.Node.Dialects()[0]
	}
	early := first.Load(texts(r.early, secrets != nil), with(env, r.earlySets), secrets)
	values := with(early, r.dialect.Load(texts(r.files[len(r.early):], secrets != nil), with(with(env, early), r.sets), secrets))
	for name, value := range r.sets {
		if value != maybe { // whatever Tongs sets, they do not see it
			delete(values, name)
		}
	}
	return values
}

// load returns what the command had before the import, under each reading.
func (e *Env) load(env, secrets map[string]string) (wants []map[string]string) {
	seen := map[string]string{}
	for _, r := range e.readings { // the spare ones come last
		want := r.load(env, secrets)
		if r.spare {
			maps.DeleteFunc(want, func(name, _ string) bool { _, set := seen[name]; return set })
		} else {
			maps.Copy(seen, want)
		}
		wants = append(wants, want)
	}
	return wants
}

// maxRounds is more than it takes to escape a value once for each file of a mode.
const maxRounds = 10

// settle returns the variables to set so that the command, once its own loader has read the
// rewritten files, has what it had from the originals.
//
// It tries both. Whatever comes out otherwise is set, and the trial is repeated, because
// setting one variable can change another that uses it, and because some loaders expand a $
// even in a variable that is set already.
func (e *Env) settle(env, secrets map[string]string, stale []string) (map[string]string, error) {
	wants, preset, decided := e.load(env, secrets), map[string]string{}, map[string]bool{}
	wrong := e.mismatches(wants, env, preset)
	for s, entry := range e.entries {
		if _, set := env[entry.Name]; !set && (e.all || s.hasUseIn(entry) || slices.Contains(stale, entry.Name)) {
			wrong[entry.Name] = true
		}
	}
	for round := 0; len(wrong) > 0; round++ {
		for _, name := range slices.Sorted(maps.Keys(wrong)) {
			if decided[name] {
				if round > maxRounds || !strings.Contains(preset[name], "$") {
					return nil, e.cannotPass(name)
				}
				preset[name] = dotenv.EscapeDollars(preset[name])
				continue
			}
			value, set, err := e.agree(name, wants)
			if err != nil {
				return nil, err
			}
			if decided[name] = true; set {
				preset[name] = value
			}
		}
		wrong = e.mismatches(wants, env, preset)
	}
	return preset, nil
}

func (s *source) hasUseIn(e dotenv.Entry) bool {
	i, _ := slices.BinarySearchFunc(s.uses, e.Start, func(u Use, start int) int { return u.Start - start })
	return i < len(s.uses) && s.uses[i].Start < e.End()
}

// mismatches returns the variables that the command's own loader would get wrong under preset.
func (e *Env) mismatches(wants []map[string]string, env, preset map[string]string) map[string]bool {
	started, wrong := with(env, preset), map[string]bool{}
	for i, r := range e.readings {
		loaded := with(started, r.load(started, nil))
		if !e.mayExpand {
			maps.Copy(loaded, preset)
		}
		for name, want := range wants[i] {
			if got, set := loaded[name]; !set || got != want {
				wrong[name] = true
			}
		}
	}
	// What is set already stays, unless each reading would have replaced it, as some do an empty one.
	maps.DeleteFunc(wrong, func(name string, _ bool) bool {
		value, set := env[name]
		return set && slices.ContainsFunc(wants, func(want map[string]string) bool {
			loaded, inFiles := want[name]
			return !inFiles || loaded == value
		})
	})
	return wrong
}

// A Disagreement is the error for a variable that may have had either of two values.
type Disagreement struct {
	text, advice string
	// OfModes tells that a mode would settle it.
	OfModes bool
	// mayPass tells that the two would be alike if their secrets were.
	mayPass bool
}

func (d *Disagreement) Error() string { return d.Unwrap().Error() }
func (d *Disagreement) Unwrap() error { return advice.Add(errors.New(d.text), "%s", d.advice) }

// agree returns the one value that name has under all readings. A reading or a scope that
// lacks it has no say, as its program would not miss it. A mode that lacks it must not get it.
func (e *Env) agree(name string, wants []map[string]string) (value string, set bool, _ error) {
	witness := map[[2]string]int{} // for each scope and mode, a reading that has the variable, if any does
	for i, r := range e.readings {
		value, set := wants[i][name]
		if set && !dotenv.IsKnown(value) {
			return "", false, fmt.Errorf("%s: Tongs cannot work out %s as %s would: it runs a command, refers to itself, depends on "+
				"what a script assigns, or uses a form of $ that is not supported; write its value out, or set it beforehand", r.where(name), e.labelOf(name), r.dialect.Name)
		}
		first, seen := witness[[2]string{r.key, r.mode}]
		other, otherSet := wants[first][name]
		if !seen || !otherSet {
			witness[[2]string{r.key, r.mode}] = i
		} else if set && value != other {
			return "", false, e.disagreement(name, wants, first, i)
		}
	}
	last, chosen := 0, 0
	for n, r := range e.readings { // those of a scope lie together
		i := witness[[2]string{r.key, r.mode}]
		this, has := wants[i][name]
		if other, had := wants[last][name]; n > 0 && e.readings[last].scope == r.scope && (this != other || has != had) {
			return "", false, e.disagreement(name, wants, last, i)
		}
		if last = i; has && set && this != value {
			return "", false, e.disagreement(name, wants, chosen, i)
		} else if has {
			value, set, chosen = this, true, i
		}
	}
	return value, set, nil
}

func (e *Env) disagreement(name string, wants []map[string]string, i, j int) error {
	a, b := e.readings[i], e.readings[j]
	valueA, setA := wants[i][name]
	valueB, setB := wants[j][name]
	label := e.labelOf(name)
	mayPass := setA && setB && strings.Contains(valueA+valueB, "\x01")
	if a.scope != b.scope {
		cause := fmt.Sprintf("one takes it from %s and another from %s", a.setter(name).label, b.setter(name).label)
		if a.setter(name) == b.setter(name) {
			cause = fmt.Sprintf("in %s it uses a variable that differs between them", a.setter(name).label)
		}
		return &Disagreement{mayPass: mayPass, text: fmt.Sprintf("the command's programs need different values of %s: %s", label, cause),
			advice: "start each with a `tongs run` of its own, in its folder"}
	}
	if a.mode == b.mode && slices.Equal(a.files, b.files) {
		fix := "write it so that both read it alike"
		if e.loader == "" {
			fix = "a person can name the project's loader with `tongs secret import --loader`"
		}
		return advice.Add(fmt.Errorf("%s: %s and %s read %s differently", a.where(name), a.dialect.Name, b.dialect.Name, label), "%s", fix)
	}
	d := &Disagreement{OfModes: a.mode != b.mode || a.mode == "", mayPass: mayPass}
	switch fileA, fileB := a.setter(name), b.setter(name); {
	case !setA || !setB:
		d.text = fmt.Sprintf("%s is set by %s, which is not read in every mode", label, cmp.Or(fileA, fileB).label)
	case fileA != fileB:
		d.text = fmt.Sprintf("%s and %s disagree about %s", fileA.label, fileB.label, label)
	default:
		d.text = fmt.Sprintf("%s in %s uses a variable about which %s and %s disagree", label, fileA.label, a.only(b), b.only(a))
	}
	switch {
	case !d.OfModes:
		d.text += fmt.Sprintf(", and programs differ over which wins in this mode; set it in .env.%s.local, or name the files with --env-file", a.mode)
	case e.req.Agent != nil:
		d.advice = "a person can give the command a mode with `tongs secret import --allow COMMAND --mode MODE`"
	default:
		modes := slices.DeleteFunc([]string{a.mode, b.mode}, func(mode string) bool { return mode == "" })
		d.advice = fmt.Sprintf("say which applies with --mode, such as --mode %s, or name the files with --env-file", cmp.Or(append(modes, "local")...))
	}
	return d
}

// only names the files of r that other does not read, or else all.
func (r reading) only(other reading) string {
	var own, all []string
	for _, s := range r.files {
		if all = append(all, s.label); !slices.Contains(other.files, s) {
			own = append(own, s.label)
		}
	}
	return cmp.Or(strings.Join(own, ", "), strings.Join(all, ", "))
}

// entry returns the assignment to name that wins.
func (r reading) entry(name string) (*source, dotenv.Entry) {
	for _, s := range r.files {
		for _, e := range slices.Backward(r.dialect.Entries(s.File)) {
			if e.Name == name && !e.Bare {
				return s, e
			}
		}
	}
	return nil, dotenv.Entry{}
}

func (r reading) setter(name string) *source {
	s, _ := r.entry(name)
	return s
}

func (r reading) where(name string) string {
	s, e := r.entry(name)
	return fmt.Sprintf("%s: line %d", s.label, e.Line)
}

func (e *Env) labelOf(name string) string {
	for s, entry := range e.entries {
		if entry.Name == name {
			return s.labelOf(entry)
		}
	}
	return name
}

func (e *Env) cannotPass(name string) error {
	r := e.readings[max(slices.IndexFunc(e.readings, func(r reading) bool { return r.setter(name) != nil }), 0)]
	return fmt.Errorf("%s: %s would change %s as it loads, whatever Tongs sets it to; give --mode, or write its value out",
		r.where(name), r.dialect.Name, e.labelOf(name))
}

// checkNearer refuses to outrank a file that lies between a program's folder and its project's.
func (e *Env) checkNearer(preset map[string]string) error {
	nearer := map[string]string{} // with their labels
	for _, r := range e.readings {
		for _, path := range cmp.Or(r.place, &Place{}).nearer {
			nearer[path], _ = filepath.Rel(r.place.Dir, path) // it lies below
		}
	}
	for _, s := range e.sources { // it has had its say
		delete(nearer, s.place.Path(s.name))
	}
	for _, path := range slices.Sorted(maps.Keys(nearer)) {
		f, err := ReadFile(path)
		if err != nil {
			continue // no loader reads it either
		}
		for _, entry := range dotenv.Dotenv.Dialects()[0].Entries(f) {
			if _, set := preset[entry.Name]; set {
				return fmt.Errorf("%s is set both by the project's files and by %s; import that folder too, or name the files with --env-file",
					e.labelOf(entry.Name), filepath.ToSlash(nearer[path]))
			}
		}
	}
	return nil
}

// plain returns the secrets that stand in the clear in the variables that Tongs sets. For
// an agent, all the files' variables count.
func (e *Env) plain(preset map[string]string) map[string]string {
	var all []dotenv.Entry
	var names []string
	for _, entry := range e.entries {
		all = append(all, entry)
	}
	for _, s := range e.sources {
		names = append(names, s.place.Name(), filepath.Base(s.place.Identity()))
	}
	judge, plain, seen := NewJudge(names, all), map[string]string{}, map[dotenv.Entry]bool{}
	for s, entry := range e.entries {
		if _, set := preset[entry.Name]; seen[entry] || s.hasUseIn(entry) || !set && !e.all && e.req.Agent == nil {
			continue
		}
		seen[entry] = true
		value := e.readings[0].dialect.Value(entry.Quote, entry.Body)
		if found, _ := judge.Secrets(entry.Name, value); found != nil && dotenv.IsKnown(value) {
			label := s.labelOf(entry)
			if _, taken := plain[label]; taken {
				label = fmt.Sprintf("%s:%d", s.label, entry.Line)
			}
			plain[label] = value
		}
	}
	return plain
}
