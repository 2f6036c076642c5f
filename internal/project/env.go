package project

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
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
	// FillEnviron fills in the bare references that only Environ holds, as `op run` does.
	FillEnviron bool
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
	trace   *trace
	// place is nil if the request names files, or no project was found.
	place    *Place
	loader   dotenv.Loader
	sources  []*source
	readings []reading
	// inherited holds the references in the request's Environ, by variable.
	inherited map[string]ref.Ref
	// all sets plain settings too.
	all bool
	// mayExpand tells that a loader for JavaScript may read what Tongs sets, and expand a $ in it.
	mayExpand bool
	// doubt is a disagreement between files that their secrets may yet settle.
	doubt   error
	compose *composition
	// scripted are the calls of Compose that are seen in the command's scripts.
	scripted []*composeCall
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

// A scope is what some of a command's programs have in common, as far as it decides their variables.
type scope struct {
	key   string
	place *Place
	// sets are the variables that the command assigns for them, and earlySets those before it loads a file.
	sets, earlySets map[string]string
	// early are the files that the command names for them, which are loaded first, by Node if byNode.
	early  []*source
	byNode bool
	// spare tells that no program is seen to use it, so that it yields to the others.
	spare bool
}

// A reading is one way in which a scope may load its files. The first file wins, and the scope's early ones come first.
type reading struct {
	*scope
	mode    string
	files   []*source
	dialect *dotenv.Dialect
}

// Plan reads the files that req asks for. It fetches no secret, and changes nothing.
func (rs Records) Plan(req Request) (*Env, error) {
	e := &Env{records: rs, req: req, all: len(req.Files) > 0 || req.Agent != nil && req.Agent.Whole != ""}
	e.req.Dir = workspace.Follow(req.Dir)
	e.trace = rs.trace(e.req)
	e.mayExpand = slices.ContainsFunc(e.trace.steps, step.mayRunNode)
	env := environ(req.Environ)
	call, err := e.findCompose(env)
	if err != nil {
		return nil, err
	}
	if len(req.Files) > 0 {
		err = e.readNamed(req.Files, call)
	} else {
		err = e.readProject(env, call)
	}
	if err == nil {
		err = e.expandReferences(e.sources, env)
	}
	if err != nil {
		return nil, err
	}
	// Tokens stand in for the secrets, to see which of them reach a variable.
	secrets, stale := e.tokens(), e.dropStale(env)
	e.Refs = e.reached(e.load(env, secrets)...)
	_, e.doubt = e.settle(env, secrets, stale)
	unaccepted := e.checkAccepted(e.sources, e.Refs)
	isRemote := func(r ref.Ref) bool { return r.Scheme() != "local" } // asking might start a lease
	switch d, ofFiles := errors.AsType[*Disagreement](e.doubt); {
	case unaccepted != nil && (!ofFiles || e.place == nil || e.place.Record == nil):
		return nil, unaccepted
	case e.doubt != nil && (!ofFiles || !d.mayPass || unaccepted != nil || slices.ContainsFunc(e.Refs, isRemote)):
		return nil, e.doubt
	}
	if err := cmp.Or(e.checkGrant(), e.checkRereads(), e.checkTurbo(env)); err != nil {
		return nil, err
	}
	if err := e.planCompose(call, env); err != nil {
		return nil, err
	}
	return e, e.planInherited(env)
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
		s.absent = !s.named && call.borrowed
		files, e.sources = append(files, s), append(e.sources, s)
	}
	if call.isDirect() && (e.loader != "" || len(e.req.Files) == 0) {
		e.loader = dotenv.Compose
	}
	return e.readWhole(files)
}

// readWhole is for files that are given by name, which without a loader only Tongs reads.
func (e *Env) readWhole(files []*source) error {
	dialects, steps := []*dotenv.Dialect{dotenv.Own}, e.trace.steps
	if e.loader != "" {
		dialects = files[0].place.Dialects(e.loader)
	}
	if steps == nil {
		steps = []step{{}}
	}
	for _, s := range steps {
		sets := with(s.sets, nil)
		maps.DeleteFunc(sets, func(_, value string) bool { return value == maybe || e.loader == dotenv.Shell })
		if sc := (&scope{key: fmt.Sprint(sets), sets: sets}); !e.has(sc) {
			if err := e.addReadings(sc, "", files, dialects); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Env) has(sc *scope) bool {
	return slices.ContainsFunc(e.readings, func(r reading) bool { return r.key == sc.key })
}

func (e *Env) readProject(env map[string]string, call *composeCall) error {
	if call.isDirect() && e.req.Mode == "" && e.req.Agent == nil { // its command line says what it reads
		if !slices.ContainsFunc(call.envFiles, holdsReferences) {
			return nil
		}
		return e.readNamed(call.envFiles, call)
	}
	p, found, err := e.records.Find(e.req.Dir)
	if err != nil {
		return err
	}
	if found {
		e.place, e.loader = p, p.Loader()
	}
	a := cmp.Or(e.req.Agent, &Agent{})
	if a.Only != "" && found {
		err = e.readOnly(a.Only, call.isDirect())
	} else {
		err = e.readSteps(p, env, call.isDirect())
	}
	if err == nil && a.Whole != "" && !slices.ContainsFunc(e.sources, func(s *source) bool { return s.name == a.Whole }) {
		return errors.New("the command gets its project's files by itself, and env_file is none of them; leave it out")
	}
	return err
}

func (e *Env) readOnly(name string, isCompose bool) error {
	if e.all, e.place.Dir = true, e.place.root; isCompose {
		e.loader = dotenv.Compose
	}
	s, err := e.openIn(e.place, name)
	if err != nil {
		return err
	}
	return e.readWhole([]*source{s})
}

// maxReadings bounds the work on a command, whose scripts an agent may have written.
const maxReadings = 2000

func (e *Env) addReadings(sc *scope, mode string, files []*source, dialects []*dotenv.Dialect) error {
	for _, s := range files {
		if err := s.scan(dialects); err != nil {
			return err
		}
	}
	for _, d := range dialects {
		if !slices.ContainsFunc(e.readings, func(r reading) bool {
			return r.scope == sc && r.mode == mode && r.dialect == d && slices.Equal(r.files, files)
		}) {
			e.readings = append(e.readings, reading{sc, mode, files, d})
		}
	}
	if len(e.readings) > maxReadings {
		return errors.New("the command may load its files in too many ways to check; give --mode, or run a part of it")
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
	s.uses = s.place.Uses(s.File, dialects...)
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
	s := &source{name: filepath.Base(path), label: e.shorten(path)}
	if s.place, err = e.records.At(filepath.Dir(full)); err != nil {
		return nil, err
	}
	if s.File, err = dotenv.Read(f); err != nil {
		return nil, fmt.Errorf("%s: %w", s.label, err)
	}
	return s, nil
}

// shorten writes path for a message.
func (e *Env) shorten(path string) string {
	if rel, err := filepath.Rel(e.req.Dir, path); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}

// openIn reads the named file of a place, once.
func (e *Env) openIn(p *Place, name string) (_ *source, err error) {
	if i := slices.IndexFunc(e.sources, func(s *source) bool { return s.name == name && s.place.Dir == p.Dir }); i >= 0 {
		return e.sources[i], nil
	}
	path := p.Path(name)
	s := &source{place: p, name: name, label: name, absent: filepath.Dir(path) != p.Dir}
	if e.sources = append(e.sources, s); e.place == nil || p.Dir != e.place.Dir {
		s.label = e.shorten(filepath.Join(p.Dir, name))
	}
	if e.req.Agent == nil {
		s.File, err = ReadFile(path)
		return s, err
	}
	// The file may lie outside the workspace, but a link that an agent made may not lead out of the project.
	root := p.root
	if target := workspace.Follow(path); p.fileRecord(name).Entries[target] != nil {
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
