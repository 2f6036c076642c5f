package clients

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/tongs/tongs/internal/workspace"
)

// A Status describes Tongs' registration with one client.
type Status struct {
	Client Client
	// File is the path of the client's list of servers.
	File string
	// Foreign tells that the server of Tongs' name is not `tongs serve`, and so was not checked.
	Foreign bool
	// Problems is empty if the registration is sound.
	Problems []Problem
}

// A Problem is a fault, and what a person can do about it.
type Problem struct{ What, Fix string }

// Inspect returns the clients that have Tongs registered, and those whose list of
// servers names Tongs but cannot be read. It changes and runs nothing. tongsHome is
// the folder that a registration should lead to.
func Inspect(p Place, tongsHome string) (found []Status) {
	for _, c := range all {
		f, err := p.open(c.servers)
		if err != nil || !bytes.Contains(f.text, []byte(serverName)) || !c.speaksForFile(p, tongsHome) {
			continue
		}
		status := Status{Client: c, File: p.path(c.servers)}
		again := "run `tongs init " + c.Name + "`"
		s, registered, err := c.registered(f)
		switch {
		case err != nil:
			status.Problems = []Problem{{fmt.Sprintf("%s: %v", status.File, err), "mend the file, and " + again}}
		case !registered:
			continue
		case !s.isTongs():
			status.Foreign = true
		default:
			faults := launchFaults(status.File, s.Command, s.Env[homeVariable], s.workspace(), p, tongsHome)
			for _, what := range append(faults, c.hookFaults(p, tongsHome)...) {
				status.Problems = append(status.Problems, Problem{what, again})
			}
		}
		found = append(found, status)
	}
	if status, enabled := inspectClaudePlugin(p); enabled {
		found = append(found, status)
	}
	return found
}

// inspectClaudePlugin reads Claude Code's settings in the order in which they override each other.
func inspectClaudePlugin(p Place) (status Status, enabled bool) {
	status.Client, _ = Named("claude") // it is one
	user := Place{Workspace: cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), p.path("~/.claude"))}
	project := Place{Workspace: p.path(".claude")}
	var off []Problem
	for _, at := range []struct {
		Place
		name string
	}{{user, "settings.json"}, {project, "settings.json"}, {project, "settings.local.json"}} {
		f, err := at.open(at.name)
		if err != nil {
			continue // nor can the client read it
		}
		top, err := parseJSON(f.text, f.newline())
		if err != nil {
			continue
		}
		if on, said := decode[bool](top, "enabledPlugins", "tongs@tongs"); said {
			enabled, status.File = on, at.path(at.name)
		}
		if disabled, said := decode[bool](top, "disableAllHooks"); disabled {
			off = []Problem{{at.path(at.name) + " switches all hooks off", "remove disableAllHooks from it"}}
		} else if said {
			off = nil
		}
	}
	status.Problems = off
	if _, err := exec.LookPath(programName); err != nil {
		status.Problems = append(status.Problems, Problem{"its plugin starts tongs, which is not on PATH", "add Tongs' folder to PATH"})
	}
	return status, enabled
}

// speaksForFile chooses among clients with one list of servers: those that init was run for, or else the first.
func (c Client) speaksForFile(p Place, tongsHome string) bool {
	alike := slices.DeleteFunc(slices.Clone(all), func(other Client) bool { return other.servers != c.servers })
	chosen := slices.ContainsFunc(alike, func(other Client) bool { return other.hasReceipt(p, tongsHome) })
	return c.hasReceipt(p, tongsHome) || !chosen && alike[0].Name == c.Name
}

// isSetUp is true if Install has registered Tongs, here or where the file was committed.
func (c Client) isSetUp(p Place, tongsHome string) bool {
	f, err := p.open(c.servers)
	if err != nil {
		return false
	}
	s, _, _ := c.registered(f) // what cannot be read is not registered
	return s.isTongs() && s.workspace() != "" && c.speaksForFile(p, tongsHome)
}

func (c Client) registered(f *file) (s server, ok bool, _ error) {
	if c.usesTOML() {
		config, err := parseCodex(f.text)
		s, ok = config.server()
		return s, ok, err
	}
	top, err := parseJSON(f.text, f.newline())
	if err != nil {
		return s, false, err
	}
	s, _, ok = c.serverIn(top)
	return s, ok, nil
}

// differ is false for a path that only the client can make absolute.
func differ(written, path string) bool {
	return filepath.IsAbs(written) && workspace.Follow(filepath.Clean(written)) != workspace.Follow(path)
}

func launchFaults(subject, program, home, folder string, p Place, tongsHome string) (faults []string) {
	if _, err := exec.LookPath(program); err != nil {
		faults = append(faults, fmt.Sprintf("%s starts %s, which is not a program", subject, program))
	}
	if differ(home, tongsHome) {
		faults = append(faults, fmt.Sprintf("%s names another TONGS_HOME, %s", subject, home))
	}
	if differ(folder, p.Workspace) {
		faults = append(faults, fmt.Sprintf("%s names another workspace, %s", subject, folder))
	}
	return faults
}

func (c Client) hookFaults(p Place, tongsHome string) (faults []string) {
	if c.hooks.file == "" {
		return nil
	}
	path := p.path(c.hooks.file)
	var top node
	f, err := p.open(c.hooks.file)
	if err == nil && c.hooks.isPlugin() {
		if program, ok := programIn(f); ok {
			return launchFaults(path, program, "", "", p, tongsHome)
		}
		return []string{"the plugin is not in " + path}
	}
	if err == nil {
		top, err = parseJSON(f.text, f.newline())
	}
	if err != nil {
		return []string{fmt.Sprintf("%s: %v", path, err)}
	}
	if c.hooksAreOff(top) {
		return []string{path + " switches all hooks off"}
	}
	for _, ev := range c.hooks.events {
		h, ok := c.hookIn(top, ev)
		if !ok {
			return []string{fmt.Sprintf("the %s hook is not in %s", ev.name, path)}
		}
		faults = append(faults, launchFaults("the hook in "+path, h.words[0], flagValue(h.words, "--home"), flagValue(h.words, workspaceFlag), p, tongsHome)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(faults)))
}
