package project

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/internal/workspace"
	"github.com/tongs/tongs/ref"
)

// A Request asks for the variables of one command.
type Request struct {
	// Dir is where the command runs, and Command its name and arguments.
	Dir     string
	Command []string
	// Environ is what it has already, as NAME=value. That wins over the files.
	Environ []string
	// Files are read whole, and a later one wins. Without any, the project's own are, for Mode.
	Files []string
	Mode  string
	// Agent is set if an agent asks.
	Agent *Agent
}

// An Agent may have written the files, and so chooses neither what is read nor the mode.
type Agent struct {
	// Workspace holds the request's Files.
	Workspace workspace.Workspace
	// Granted tells that a person has let the command have the project's files. Otherwise
	// the caller must check each reference.
	Granted bool
	// Only, if set, is the name of the one file that it has, in place of a mode's.
	Only string
	// Whole, if set, is the name of one of those files, and asks for plain settings too.
	Whole string
	// Sets names the variables in Environ that the agent has set.
	Sets []string
}

// An Env is a command's variables, worked out as far as can be without a secret.
type Env struct {
	// Refs are the references that [Env.Bind] asks for.
	Refs []ref.Ref

	records Records
	req     Request
	// place is nil if the request names files, or no project was found.
	place    *Place
	loader   dotenv.Loader
	sources  []*source
	readings []reading
	// all sets plain settings too.
	all bool
	// doubt is a disagreement between files that their secrets may yet settle.
	doubt   error
	compose *composition
}

// A source is a file that has been read.
type source struct {
	*dotenv.File
	place *Place
	// name is its name in the place, and label how messages call it.
	name, label string
	// named tells that the request named it, and absent that the command's own loader will not find it.
	named, absent bool
	uses          []Use
}

// A reading is one way in which the command may load its files. The first file wins.
type reading struct {
	mode    string
	files   []*source
	dialect *dotenv.Dialect
}

// Plan reads the files that req asks for. It fetches no secret, and changes nothing.
func (rs Records) Plan(req Request) (*Env, error) {
	e := &Env{records: rs, req: req, all: len(req.Files) > 0 || req.Agent != nil && req.Agent.Whole != ""}
	env := environ(req.Environ)
	call, err := findCompose(req, env)
	if err != nil {
		return nil, err
	}
	if len(req.Files) > 0 {
		err = e.readNamed(req.Files, call)
	} else {
		err = e.readProject(env, call)
	}
	if err != nil {
		return nil, err
	}
	// Tokens stand in for the secrets, to see which of them reach a variable.
	secrets := e.tokens()
	wants := e.load(env, secrets)
	e.Refs = e.reached(wants...)
	_, e.doubt = e.settle(env, secrets)
	unaccepted := e.checkAccepted(e.sources, e.Refs)
	isRemote := func(r ref.Ref) bool { return r.Scheme() != "local" } // asking might start a lease
	switch d, ofFiles := errors.AsType[*Disagreement](e.doubt); {
	case unaccepted != nil && (!ofFiles || e.place == nil || e.place.Record == nil):
		return nil, unaccepted
	case e.doubt != nil && (!ofFiles || !d.mayPass || unaccepted != nil || slices.ContainsFunc(e.Refs, isRemote)):
		return nil, e.doubt
	}
	if err := e.checkRereads(); err != nil {
		return nil, err
	}
	return e, e.planCompose(call, env)
}

// environ makes a map of NAME=value, in which the last wins.
func environ(variables []string) map[string]string {
	env := map[string]string{}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		if env[name] = value; runtime.GOOS == "windows" { // where Path is PATH
			env[strings.ToUpper(name)] = value
		}
	}
	return env
}

// readNamed reads files as their project's loader does.
func (e *Env) readNamed(paths []string, call *composeCall) error {
	var files []*source
	for _, path := range slices.Backward(paths) {
		s, err := e.open(path)
		if err != nil {
			return err
		}
		if s.named = len(e.req.Files) > 0; s.place.Record != nil {
			e.loader = cmp.Or(e.loader, s.place.Record.Loader)
		}
		files = append(files, s)
	}
	if call.isDirect() && (e.loader != "" || len(e.req.Files) == 0) {
		e.loader = dotenv.Compose
	}
	return e.addReadings("", files, e.namedDialects(files[0].place))
}

// namedDialects are for files that are read whole, which without a loader only Tongs does.
func (e *Env) namedDialects(p *Place) []*dotenv.Dialect {
	if e.loader == "" {
		return []*dotenv.Dialect{dotenv.Own}
	}
	return p.Dialects(e.loader)
}

var mayTest = regexp.MustCompile(`(?i)test|jest`)

func (e *Env) readProject(env map[string]string, call *composeCall) error {
	if call.isDirect() && e.req.Mode == "" && e.req.Agent == nil { // its command line says what it reads
		if !slices.ContainsFunc(call.envFiles, holdsReferences) {
			return nil
		}
		return e.readNamed(call.envFiles, call)
	}
	p, found, err := e.records.Find(e.req.Dir)
	if err != nil || !found {
		return err
	}
	e.place, e.loader = p, p.Loader()
	e.all = e.all || e.loader == dotenv.Shell
	if call.isDirect() {
		e.loader, e.all = dotenv.Compose, false
	}
	a := cmp.Or(e.req.Agent, &Agent{})
	if a.Only != "" {
		e.all, p.Dir = true, p.root
		err = e.readOnly(a.Only)
	} else {
		err = e.readFamily(env)
	}
	if err == nil && a.Whole != "" && !slices.ContainsFunc(e.sources, func(s *source) bool { return s.name == a.Whole }) {
		return errors.New("the command gets its project's files by itself, and env_file is none of them; leave it out")
	}
	return err
}

func (e *Env) readOnly(name string) error {
	s, err := e.openInProject(name)
	if err != nil {
		return err
	}
	return e.addReadings("", []*source{s}, e.namedDialects(e.place))
}

func (e *Env) readFamily(env map[string]string) error {
	names := e.place.Names()
	if len(names) > maxFiles {
		return fmt.Errorf("%s has more than %d .env files", e.place.Dir, maxFiles)
	}
	modes, err := e.modes(names, env)
	if err != nil {
		return err
	}
	for _, mode := range modes {
		for _, order := range Orders(e.loader, mode) {
			if err := e.readOrder(mode, slices.DeleteFunc(order, func(name string) bool { return !slices.Contains(names, name) })); err != nil {
				return err
			}
		}
	}
	return nil
}

// modes returns those in which the command may run.
func (e *Env) modes(names []string, env map[string]string) ([]string, error) {
	if e.req.Mode != "" {
		return []string{e.req.Mode}, CheckMode(e.req.Mode, names)
	}
	modes := Modes(e.loader, names)
	if e.loader != dotenv.Next {
		return modes, nil
	}
	if e.req.Agent == nil && slices.Contains([]string{"development", "production", "test"}, env["NODE_ENV"]) {
		return []string{env["NODE_ENV"]}, nil
	}
	// A test runner sets NODE_ENV itself, and Next then leaves .env.local out.
	if !slices.Contains(modes, "test") && (env["NODE_ENV"] == "test" || slices.ContainsFunc(commandWords(e.place.Dir, e.req.Command), func(word string) bool {
		return mayTest.MatchString(filepath.Base(word))
	})) {
		modes = append(modes, "test")
	}
	return modes, nil
}

func (e *Env) readOrder(mode string, names []string) error {
	var files []*source
	var texts []*dotenv.File
	for _, name := range names {
		s, err := e.openInProject(name)
		if err != nil {
			return err
		}
		files, texts = append(files, s), append(texts, s.File)
	}
	return e.addReadings(mode, files, e.place.Dialects(e.loader, texts...))
}

func (e *Env) addReadings(mode string, files []*source, dialects []*dotenv.Dialect) error {
	for _, s := range files {
		if err := s.scan(dialects); err != nil {
			return err
		}
		if !slices.Contains(e.sources, s) {
			e.sources = append(e.sources, s)
		}
	}
	for _, d := range dialects {
		if !slices.ContainsFunc(e.readings, func(r reading) bool { return r.mode == mode && r.dialect == d && slices.Equal(r.files, files) }) {
			e.readings = append(e.readings, reading{mode, files, d})
		}
	}
	return nil
}

// scan finds the placeholders.
func (s *source) scan(dialects []*dotenv.Dialect) error {
	for _, d := range dialects {
		err := d.Check(s.File)
		for _, entry := range d.Entries(s.File) {
			err = cmp.Or(err, CheckPlaceholders(entry))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.label, err)
		}
	}
	s.uses = Uses(s.File, dialects...)
	return nil
}

// open reads a file that the request or Compose names. A person's may be a pipe.
func (e *Env) open(path string) (*source, error) {
	open, full := os.Open, path
	if a := e.req.Agent; a != nil {
		open, full = a.Workspace.Open, a.Workspace.Join(path)
	}
	f, err := open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	s := &source{name: filepath.Base(path), label: filepath.ToSlash(path)}
	if s.place, err = e.records.At(filepath.Dir(full)); err != nil {
		return nil, err
	}
	if rel, err := filepath.Rel(e.req.Dir, path); err == nil {
		s.label = filepath.ToSlash(rel)
	}
	if s.File, err = dotenv.Read(f); err != nil {
		return nil, fmt.Errorf("%s: %w", s.label, err)
	}
	return s, nil
}

func (e *Env) openInProject(name string) (_ *source, err error) {
	if i := slices.IndexFunc(e.sources, func(s *source) bool { return s.name == name }); i >= 0 {
		return e.sources[i], nil
	}
	p, path := e.place, e.place.Path(name)
	s := &source{place: p, name: name, label: name, absent: filepath.Dir(path) != p.Dir}
	if e.req.Agent == nil {
		s.File, err = ReadFile(path)
		return s, err
	}
	// The file may lie outside the workspace, but a link that an agent made may not lead out of the project.
	root := p.root
	if target := workspace.Follow(path); target == p.fileRecord(name).Path {
		root, path = filepath.Dir(target), target
	} else if s.absent {
		root = p.checkout.inMain(root)
	}
	f, err := e.req.Agent.Workspace.At(root).Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if s.File, err = dotenv.Read(f); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return s, nil
}

// token stands for a secret that has not been fetched.
func token(r ref.Ref) string { return "\x01" + r.String() + "\x01" }

func (e *Env) tokens() map[string]string {
	secrets := map[string]string{}
	for _, s := range slices.Concat(e.sources, e.compose.sources()) {
		for _, u := range s.uses {
			secrets[u.Text] = token(u.Ref)
		}
	}
	return secrets
}

// reached returns the references whose tokens stand in any of the values.
func (e *Env) reached(loads ...map[string]string) (refs []ref.Ref) {
	found := map[string]bool{}
	for _, values := range loads {
		for value := range maps.Values(values) {
			for part := range strings.SplitSeq(value, "\x01") {
				found[part] = true
			}
		}
	}
	for _, s := range slices.Concat(e.sources, e.compose.sources()) {
		for _, u := range s.uses {
			if name := u.Ref.String(); found[name] {
				refs, found[name] = append(refs, u.Ref), false
			}
		}
	}
	return refs
}
