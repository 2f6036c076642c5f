package project

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tongs/tongs/internal/advice"
	"github.com/tongs/tongs/internal/dotenv"
)

// readSteps reads the files of each program that the command is seen to start from start.
//
// A program may load more than is seen, so the project there is read in any case. If
// there is none, and nothing else has references, the repository's projects below it are.
func (e *Env) readSteps(start *Place, env map[string]string, isCompose bool) error {
	for _, s := range e.trace.steps {
		if err := e.readStep(start, s, env, isCompose); err != nil {
			return err
		}
	}
	var spare []string
	if e.place != nil && !slices.ContainsFunc(e.readings, func(r reading) bool { return r.place.Dir == start.Dir }) {
		spare = []string{e.req.Dir}
	} else if e.place == nil && start.checkout.top != "" && !isCompose && len(e.tokens()) == 0 {
		spare = below(start.Dir, e.trace.folders)
	}
	for _, dir := range spare {
		if err := e.readStep(start, step{dir: dir}, env, isCompose); err != nil {
			return err
		}
	}
	var names []string
	for _, r := range e.readings {
		if r.mode != "" && r.files != nil {
			names = append(names, r.place.Names()...)
		}
	}
	if e.place == nil && names == nil {
		return nil
	}
	return CheckMode(e.req.Mode, append(names, start.Names()...))
}

// mayReach reports whether a script may lead from start to the secrets at path. A stranger's must not lead out of its repository.
func mayReach(start *Place, path string) bool {
	return isWithin(cmp.Or(start.checkout.top, start.root), path)
}

func (e *Env) readStep(start *Place, s step, env map[string]string, isCompose bool) error {
	p, found, _ := e.records.Find(s.dir) // a folder that is made later has no files
	if !found {
		p, found = start, e.place != nil
	}
	if p.Dir != start.Dir && (!mayReach(start, p.Dir) || e.req.Agent != nil && p.Name() != start.Name()) {
		return advice.Add(fmt.Errorf("the command starts a program in %s, whose files hold another project's references", e.shorten(p.Dir)), "a person can run that there with `tongs run`, or allow it there")
	}
	sc := &scope{place: p, sets: s.sets, earlySets: s.earlySets, spare: s.words == nil, byNode: s.words != nil && oneOf("node tsx")(s.words[0])}
	late, err := e.openNamed(start, sc, s.files)
	if err != nil {
		return err
	}
	loader, names := p.Loader(), p.Names()
	switch {
	case len(names) > maxFiles:
		return fmt.Errorf("%s has more than %d .env files", p.Dir, maxFiles)
	case isCompose:
		loader = dotenv.Compose
	case !found, loader == dotenv.Node && sc.early != nil && e.req.Mode == "": // which reads only what it is told to
		names = nil
	}
	if loader == dotenv.Shell { // which had read the files before any script ran
		e.all, sc.sets = true, nil
	}
	modes := e.modes(loader, names, s, with(env, s.sets))
	if sc.key = fmt.Sprint(p.Dir, p.nearer, modes, sc.sets, s.earlySets, s.files, sc.byNode && s.files != nil); e.has(sc) {
		return nil
	}
	for _, mode := range modes {
		for _, order := range Orders(loader, mode) {
			order = slices.DeleteFunc(order, func(name string) bool { return !slices.Contains(names, name) })
			if err := e.readOrder(sc, loader, mode, append(order, late...)); err != nil {
				return err
			}
		}
	}
	return nil
}

// openNamed adds the files that the command names to the scope. A mode decides among the
// project's own, so those are returned to be read last.
func (e *Env) openNamed(start *Place, sc *scope, paths []string) (late []string, _ error) {
	for _, path := range paths {
		p, err := e.records.At(filepath.Dir(path))
		if err != nil {
			continue // the program says what is missing
		}
		name := filepath.Base(path)
		if info, err := os.Stat(p.Path(name)); err != nil || !info.Mode().IsRegular() {
			continue
		}
		isOwn, isSecret := p.Dir == sc.place.Dir && slices.Contains(p.Names(), name), holdsReferences(p.Path(name))
		switch agent := e.req.Agent != nil; {
		case !mayReach(start, p.Dir) && (agent || isSecret):
			return nil, advice.Add(fmt.Errorf("the command loads %s, which lies outside the project", e.shorten(path)), "a person can name it with `tongs run --env-file` too")
		case agent && isSecret && (!isOwn || !slices.Contains(slices.Concat(Orders(e.loader, e.req.Mode)...), name)):
			return nil, fmt.Errorf("the command loads %s, which holds references and is not of its mode; a person can allow it with that file or its mode", e.shorten(path))
		case isOwn && e.req.Mode != "":
			late = append(late, name)
			continue
		case isOwn:
			p = sc.place
		}
		s, err := e.openIn(p, name)
		if err != nil {
			return nil, err
		}
		sc.early = append(sc.early, s)
	}
	return late, nil
}

// nextModes maps Next's commands to their modes. It takes only test from NODE_ENV.
var nextModes = map[string]string{"dev": "development", "build": "production", "start": "production"}

// modes returns those in which the step may run. An agent's scripts choose none.
func (e *Env) modes(loader dotenv.Loader, names []string, s step, env map[string]string) []string {
	if e.req.Mode != "" {
		return []string{e.req.Mode}
	}
	modes, mode := Modes(loader, names), ""
	if loader != dotenv.Next {
		return modes
	}
	if env["NODE_ENV"] == "test" {
		mode = "test"
	} else if i := slices.IndexFunc(s.words, oneOf("next")); i >= 0 && i+1 < len(s.words) && dotenv.IsKnown(env["NODE_ENV"]) {
		mode = nextModes[s.words[i+1]]
	}
	if mode != "" && e.req.Agent == nil {
		return []string{mode}
	}
	// A test runner sets NODE_ENV itself, and Next then leaves .env.local out.
	if !slices.Contains(modes, "test") && (mode == "test" || s.testing) {
		modes = append(modes, "test")
	}
	return modes
}

func (e *Env) readOrder(sc *scope, loader dotenv.Loader, mode string, names []string) error {
	files := slices.Clone(sc.early)
	for i, name := range names {
		s, err := e.openIn(sc.place, name)
		if err != nil {
			return err
		}
		if !slices.Contains(names[:i], name) {
			files = append(files, s)
		}
	}
	return e.addReadings(sc, mode, files, sc.place.Dialects(loader, texts(files, true)...))
}

// texts leaves out the files that a program's own loader will not find, unless all is set.
func texts(sources []*source, all bool) (files []*dotenv.File) {
	for _, s := range sources {
		if all || !s.absent {
			files = append(files, s.File)
		}
	}
	return files
}
