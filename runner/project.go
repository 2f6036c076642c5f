package runner

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/project"
	"github.com/tongs/tongs/ref"
)

// A ProjectGrant lets a command run in a project's folders and worktrees, with the
// variables that a [Job] gets from the project's .env files.
type ProjectGrant struct {
	// Name is the project's, as an import has recorded it.
	Name string `toml:"name"`
	// Allow is how the arguments must start. If it is empty, any may follow.
	Allow string `toml:"allow,omitempty"`
	// Mode chooses among the files, as [Job.Mode] does.
	Mode string `toml:"mode,omitempty"`
	// File names one file in the project's folder to read in their place.
	File string `toml:"file,omitempty"`
}

func (g ProjectGrant) validate() error {
	switch {
	case g.File != "" && g.Mode != "":
		return errors.New("give a file or a mode, not both")
	case g.File != "" && g.File != filepath.Base(g.File):
		return errors.New("file is a name in the project's folder, not a path")
	}
	return project.CheckName(g.Name)
}

// Allowed lists for a person how the arguments may start, with the projects' grants that
// still hold. It is nil if any may be given anywhere.
func (c Command) Allowed() []string {
	allowed := slices.Clone(c.Allow)
	for _, g := range c.grants() {
		text := cmp.Or(g.Allow, "any") + " in " + g.Name
		if how := g.Mode + g.File; how != "" {
			text += " (" + how + ")"
		}
		if allowed == nil {
			allowed = []string{"any"}
		}
		allowed = append(allowed, text)
	}
	return allowed
}

// grants leaves out those that a later one for the same arguments has replaced.
func (c Command) grants() (live []ProjectGrant) {
	for i, g := range c.Projects {
		if !slices.ContainsFunc(c.Projects[i+1:], func(later ProjectGrant) bool { return later.Name == g.Name && later.Allow == g.Allow }) {
			live = append(live, g)
		}
	}
	return live
}

// grantFor returns the grant under which p runs in dir, or nil. The longest that fits args wins.
func (r *Runner) grantFor(p program, dir string, args []string) (best *ProjectGrant, _ error) {
	if p.Projects == nil {
		return nil, nil
	}
	place, _, err := r.projects.Find(dir)
	if err != nil {
		return nil, err
	}
	for _, g := range p.grants() {
		if strings.EqualFold(g.Name, place.Name()) && startsWith(args, g.Allow) && (best == nil || len(g.Allow) > len(best.Allow)) {
			best = &g
		}
	}
	return best, nil
}

// readFiles plans the variables that x gets from its project, or else from an env_file.
func (r *Runner) readFiles(x *execution, req ExecRequest, grant *ProjectGrant) (err error) {
	agent := &project.Agent{Workspace: r.workspace, Granted: grant != nil}
	request := project.Request{Dir: x.cmd.Dir, Command: append([]string{x.program.path}, req.Args...), Environ: slices.Clone(x.cmd.Env), Agent: agent}
	for _, set := range []map[string]string{req.Env, req.Files} {
		for name, value := range set {
			request.Environ, agent.Sets = append(request.Environ, name+"="+value), append(agent.Sets, name)
		}
	}
	switch {
	case grant != nil:
		request.Mode, agent.Only = grant.Mode, grant.File
		if req.EnvFile != "" {
			agent.Whole = filepath.Base(req.EnvFile)
		}
	case req.EnvFile == "":
		return nil
	case r.confineAll: // it is read outside, where the files that the sandbox hides are in sight
		return refuseRealValue(req.Command, "an env_file")
	default:
		request.Files = []string{req.EnvFile}
	}
	if x.dotenv, err = r.projects.Plan(request); err != nil {
		return refuse("%w", err)
	}
	return nil
}

// inWorkspace folds the grants that hold in the workspace into c. It reports whether c is of any use there.
func (r *Runner) inWorkspace(c Command) (_ Command, useful bool) {
	dir, err := r.workspace.Dir(".")
	if c.Projects == nil || err != nil {
		return c, true
	}
	var notes []string
	grants := c.grants()
	c.Projects, c.Allow = nil, slices.Clone(c.Allow)
	for _, g := range grants {
		cwd, ok := r.projects.FolderIn(dir, g.Name)
		if !ok {
			continue
		}
		c.Projects = append(c.Projects, g)
		if g.Allow == "" {
			c.Allow = nil
		} else if c.Allow != nil && !slices.Contains(c.Allow, g.Allow) {
			c.Allow = append(c.Allow, g.Allow)
		}
		notes = append(notes, fmt.Sprintf("With cwd %q, %q gets the project's .env secrets by itself.", cwd, cmp.Or(g.Allow, "any arguments")))
	}
	c.Description = strings.TrimSpace(c.Description + " " + strings.Join(slices.Compact(notes), " "))
	return c, c.Allow == nil || len(c.Allow) > 0
}

// values returns what the call, or else a file that is passed on whole, writes for each variable.
func (x *execution) values() map[string][]ref.Template {
	values := map[string][]ref.Template{}
	if x.dotenv != nil {
		values = x.dotenv.Passed()
	}
	for name, t := range x.env {
		values[name] = []ref.Template{t}
	}
	return values
}
