package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tongs/tongs/cmd/internal/envimport"
	"github.com/tongs/tongs/internal/project"
	"github.com/tongs/tongs/internal/screen"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner"
)

// A commandLine is a program, and the words that its arguments must start with.
type commandLine struct {
	program string // as typed
	path    string // absolute
	lead    string
}

// parseCommandLine quotes nothing, as a secret may have been typed by mistake.
func parseCommandLine(text string) (commandLine, error) {
	words := strings.Fields(text)
	if len(words) == 0 || strings.Contains(words[0], "=") || strings.ContainsAny(text, "\"'`$&|;<>") {
		return commandLine{}, errors.New("no shell reads it, so give one program and its first arguments, with no quotes or variables, such as: npm test")
	}
	path, err := exec.LookPath(words[0])
	if err != nil {
		return commandLine{}, fmt.Errorf("its program cannot run (%w)", errors.Unwrap(err))
	}
	path, err = filepath.Abs(path)
	return commandLine{words[0], path, strings.Join(words[1:], " ")}, err
}

// askForCommand allows nothing unless a person names it.
func (c cli) askForCommand(flags importFlags) []commandLine {
	if !canAsk() {
		fmt.Fprintf(os.Stderr, "To let an agent run a command with them: %s\n", flags.command("--allow 'npm test'"))
		return nil
	}
	fmt.Fprintln(os.Stderr, "\nAn agent can run a command with these secrets too. Its output is masked, but it holds the real values,\n"+
		"and so does any code that it runs, which the agent may have written.")
	for {
		answer := ask("Command to allow, such as npm test (Enter for none):")
		if slices.Contains([]string{"", "n", "no", "none"}, strings.ToLower(answer)) {
			return nil
		}
		line, err := parseCommandLine(answer)
		if strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes") { // the second is a program
			err = errors.New("type the command itself")
		}
		if err == nil {
			return []commandLine{line}
		}
		c.warn(err)
	}
}

// allowInProject lets exec run each of lines in the project, as `tongs run` would.
func (c cli) allowInProject(ctx context.Context, folder *envimport.Folder, flags importFlags, lines []commandLine, mayAsk bool) error {
	for _, line := range lines {
		grant := runner.ProjectGrant{Name: folder.Project, Allow: line.lead, Mode: flags.mode}
		if name := filepath.Base(flags.file); flags.file != "" {
			if mode, inFamily := project.ModeOf(name); !inFamily {
				grant.Mode, grant.File = "", name
			} else if grant.Mode == "" {
				grant.Mode = mode
			}
		}
		problem := c.tryGrant(ctx, folder, line, grant)
		if needsMode(problem) && mayAsk {
			grant.Mode = c.askForMode(folder, line)
			problem = c.tryGrant(ctx, folder, line, grant)
		}
		command, err := c.addGrant(ctx, folder.Place, line, grant)
		if err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "An agent can now exec %s, with %s.\n", screen.Line(command), screen.Line(describeGrant(grant)))
		if problem = cmp.Or(problem, c.tryExec(folder.Place.Dir, runner.ExecRequest{Command: command, Args: strings.Fields(line.lead)})); problem != nil {
			c.warn(fmt.Errorf("warning: as things stand, that call would fail: %w", problem))
		}
	}
	return nil
}

func describeGrant(g runner.ProjectGrant) string {
	text := "any arguments"
	if g.Allow != "" {
		text = fmt.Sprintf("arguments that start with %q", g.Allow)
	}
	if text += " in the project " + g.Name; g.Mode != "" {
		text += ", in the mode " + g.Mode
	} else if g.File != "" {
		text += ", with " + g.File
	}
	return text
}

func (c cli) tryGrant(ctx context.Context, folder *envimport.Folder, line commandLine, g runner.ProjectGrant) error {
	return c.tryProject(ctx, folder, project.Request{
		Command: append([]string{line.path}, strings.Fields(line.lead)...), Mode: g.Mode, Agent: &project.Agent{Granted: true, Only: g.File},
	})
}

func (c cli) askForMode(folder *envimport.Folder, line commandLine) string {
	for {
		mode := ask(screen.Line(fmt.Sprintf("The files differ by mode. In which does %s run, such as test or development? (Enter for none):", line.program+" "+line.lead)))
		err := project.CheckMode(mode, folder.Place.Names())
		if err == nil {
			return mode
		}
		c.warn(err)
	}
}

// addGrant extends the command that is named after the program. It passes over one that has
// secrets or services of its own, which the project's code would get, for a name such as npm-shop.
func (c cli) addGrant(ctx context.Context, place *project.Place, line commandLine, grant runner.ProjectGrant) (string, error) {
	f, err := config.Load(c.ConfigPath())
	if err != nil {
		return "", err
	}
	base := filepath.Base(line.program)
	for n, name := 1, base; ; n++ {
		old, taken := f.Commands[name]
		path, _ := exec.LookPath(cmp.Or(old.Path, name)) // one that is missing is another
		if !taken || path == line.path && old.Services == nil && old.Inherit == nil && !slices.ContainsFunc(old.Secrets, func(p ref.Pattern) bool { return !place.Owns(p) }) {
			if path = line.path; name == line.program {
				path = ""
			}
			return name, config.Grant(ctx, c.ConfigPath(), name, path, grant)
		}
		if name = base + "-" + grant.Name; n > 1 {
			name += fmt.Sprint("-", n)
		}
	}
}

// tryExec checks a call as a server in dir would, and runs nothing.
func (c cli) tryExec(dir string, req runner.ExecRequest) error {
	text, err := config.Read(c.ConfigPath())
	if err != nil {
		return err
	}
	parts, err := c.Assemble(text, dir)
	if err != nil {
		return err
	}
	_, err = parts.Runner.PrepareExec(req)
	return err
}
