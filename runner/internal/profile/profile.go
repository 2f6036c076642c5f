// Package profile knows what git and gh do with their arguments, so that the gate need
// not take each run for a write.
package profile

import (
	"context"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/tongs/tongs/internal/workspace"
	"github.com/tongs/tongs/runner/internal/gitconfig"
)

// A Use is what a run does.
type Use uint8

// The uses.
const (
	// Other may do anything, like a run of any other program.
	Other Use = iota
	// Local changes only the repository.
	Local
	// Reads changes nothing on a server.
	Reads
	// Proxied does nothing but send requests to its services, each of which the proxy has judged.
	Proxied
)

// A Source is whose content a run may put in the workspace.
type Source uint8

// The sources.
const (
	// Unknown is that of any other program.
	Unknown Source = iota
	// Project is the branches and tags of the repository's remotes, which the workspace is made of.
	Project
	// Strangers is a pull request, or another repository.
	Strangers
)

// A Run is one that an agent has asked for.
type Run struct {
	// Program is a path, and Dir an absolute one in Workspace.
	Program   string
	Args      []string
	Dir       string
	Workspace workspace.Workspace
	// Origins are those of its services.
	Origins []*url.URL
	// Sandboxed tells that what it starts or opens is confined, and HasHosts that it can still reach hosts that are no service.
	Sandboxed, HasHosts bool
}

// A Profile is what is known of a run.
type Profile struct {
	Use  Use
	From Source
	// Subcommand is empty for a program that has no profile.
	Subcommand string
	// Elsewhere tells that its arguments may choose where it sends to, so that an approval of other arguments must not cover it.
	Elsewhere bool
	// Env and Config are variables and settings of git's that keep the run to its Use.
	Env    []string
	Config []gitconfig.Setting
}

// Of returns a run's profile. The error refuses arguments that would run another program or
// reach outside the workspace.
func Of(ctx context.Context, r Run) (p Profile, err error) {
	switch strings.TrimSuffix(strings.ToLower(filepath.Base(r.Program)), ".exe") {
	case "git":
		p, err = r.git(ctx)
	case "gh":
		p, err = r.gh(ctx)
	}
	if err != nil && r.Sandboxed {
		return Profile{Subcommand: p.Subcommand, Elsewhere: true}, nil
	}
	return p, err
}
