package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/internal/lazy"
	"github.com/tongs/tongs/internal/project"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner/internal/gitconfig"
	"github.com/tongs/tongs/runner/internal/profile"
	"github.com/tongs/tongs/runner/service"
)

// A Prefix is the gate's policy for the runs of a command whose arguments start so.
type Prefix struct {
	Match []string `toml:"match"`
	flow.Policy
}

func (c Command) validatePolicies() error {
	policies := []flow.Policy{c.Policy}
	for i, p := range c.Prefixes {
		if len(p.Match) == 0 || slices.ContainsFunc(p.Match, isBlank) {
			return fmt.Errorf(`prefixes, entry %d: it needs arguments to match, such as match = ["run lint"]`, i+1)
		}
		policies = append(policies, p.Policy)
	}
	for _, p := range policies {
		if p.Effect == flow.Local && c.needsProxy() {
			return errors.New(`a command that reaches services or hosts leaves the machine, so its effect cannot be "local"`)
		}
		if err := p.Validate(); err != nil {
			return err
		}
	}
	return nil
}

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }

// policyFor adds up the prefixes that match. The first that has an effect decides it. One that is
// critical also matches with other arguments before or among its words, which options could else hide.
func (c Command) policyFor(args []string) flow.Policy {
	p := c.Policy
	var decided flow.Effect
	for _, prefix := range c.Prefixes {
		if slices.ContainsFunc(prefix.Match, func(lead string) bool { return startsWith(args, lead) }) {
			p.Trusted, p.Accepts, p.Cleared = p.Trusted || prefix.Trusted, p.Accepts.Union(prefix.Accepts), p.Cleared.Union(prefix.Cleared)
			decided = cmp.Or(decided, prefix.Effect)
		} else if prefix.Effect == flow.Critical && slices.ContainsFunc(prefix.Match, func(lead string) bool { return holdsInOrder(args, lead) }) {
			decided = cmp.Or(decided, flow.Critical)
		}
	}
	p.Effect = cmp.Or(decided, p.Effect)
	return p
}

func holdsInOrder(args []string, lead string) bool {
	words := strings.Fields(lead)
	for _, arg := range args {
		if len(words) > 0 && arg == words[0] {
			words = words[1:]
		}
	}
	return len(words) == 0
}

// origins returns those of the services' hosts.
func (r *Runner) origins(services []string) (origins []*url.URL) {
	for _, name := range services {
		for _, host := range append([]service.Host{r.apis[name].Host}, r.apis[name].Hosts...) {
			u := host.BaseURL.URL()
			origins = append(origins, &url.URL{Scheme: u.Scheme, Host: u.Host})
		}
	}
	return origins
}

// applyProfile refuses what git or gh must not be told, and notes what else is known of the run.
func (r *Runner) applyProfile(ctx context.Context, x *execution, req ExecRequest) (err error) {
	x.profile, err = profile.Of(ctx, profile.Run{
		Program: x.program.path, Args: req.Args, Dir: x.cmd.Dir, Workspace: r.workspace,
		Origins: r.origins(x.program.Services), Sandboxed: x.program.Sandbox, HasHosts: len(x.program.Hosts) > 0,
	})
	if err != nil {
		return refuse("%s: %w", req.Command, err)
	}
	steered := slices.ContainsFunc(x.chosenVariables(), func(s project.Setting) bool {
		return !matchesAny(harmless, s.Name) && !matchesAny(terminal, s.Name) && !strings.HasSuffix(s.Name, "_TOKEN")
	})
	if steered || slices.ContainsFunc(x.args, func(t ref.Template) bool { return len(t.Refs()) > 0 }) {
		x.profile.Use = profile.Other
	}
	x.from = x.profile.From
	x.cmd.Env = gitconfig.Append(append(x.cmd.Env, x.profile.Env...), x.profile.Config...)
	return nil
}

// commandAction describes a run to the gate. A command accepts and is cleared for what all of its
// services are, beside what it says itself. It brings a service's label only by its requests.
func (r *Runner) commandAction(x *execution, req ExecRequest) flow.Action {
	c := x.program
	p, files := c.policyFor(req.Args), flow.Runs
	var tags, sources flow.Tags
	var accepts, cleared []flow.Tags
	for _, name := range c.Services {
		s := r.apis[name]
		tags, accepts, cleared = append(tags, flow.Service(name)), append(accepts, s.Accepts), append(cleared, s.Cleared)
		// It may also reach hosts that are no service, and may be anyone.
		x.unseen = x.unseen || !s.Trusted && !c.Sandbox && !p.Trusted
	}
	if len(tags) == 0 {
		tags, files = flow.Tags{flow.Commands}, flow.Reads
		accepts = append(accepts, tags)
	}
	if len(c.Services) == 0 || len(c.Hosts) > 0 {
		sources = flow.Tags{flow.Commands}
	}
	p.Accepts, p.Cleared = p.Accepts.Union(common(accepts)), p.Cleared.Union(common(cleared))

	effect := cmp.Or(p.Effect, flow.Write)
	if x.known = p.Effect == 0 && x.profile.Use != profile.Other; x.known {
		effect, files, x.unseen, x.policy = flow.Read, flow.Reads, false, p
		if x.profile.Use == profile.Local {
			return flow.Action{Effect: flow.Local, Files: files}
		}
		if x.from == profile.Strangers { // it may replace the files that programs obey
			effect = flow.Write
		}
	}
	action := p.Action(effect, tags...)
	action.Files, action.Task = files, x.task(req)
	if len(c.Services) > 0 {
		action.Produces = flow.Label{}
	}
	if !p.Trusted {
		action.Produces.Sources = sources
	}
	return action
}

// common returns the tags that every one of sets matches.
func common(sets []flow.Tags) flow.Tags {
	return slices.DeleteFunc(slices.Concat(sets...), func(tag flow.Tag) bool {
		return slices.ContainsFunc(sets, func(set flow.Tags) bool { return !set.Match(tag) })
	})
}

var subcommandLike = lazy.Regexp(`^[a-z][a-z0-9:_-]*$`)

// task words the runs that an approval for the task covers. They get no secret that this one does not.
func (x *execution) task(req ExecRequest) string {
	text := "`" + commandLine(req.Command, x.prefix(req)) + "` with any further arguments"
	if x.profile.Elsewhere {
		text = "exactly `" + commandLine(req.Command, req.Args) + "`"
	}
	var given []string
	for _, r := range x.refs() {
		if !x.granted.Allows(r) {
			given = append(given, r.String())
		}
	}
	if slices.Sort(given); len(given) > 0 {
		text += ", given " + strings.Join(slices.Compact(given), " and ")
	}
	return text + ", in " + cmp.Or(x.grant.Name, "this project")
}

// prefix is the longest allowed one that the arguments have. Where any are allowed, it is the subcommand.
func (x *execution) prefix(req ExecRequest) []string {
	leads := slices.Concat(x.program.Allow, []string{x.grant.Allow, x.profile.Subcommand})
	for _, p := range x.program.Prefixes {
		leads = append(leads, p.Match...)
	}
	var words []string
	for _, lead := range leads {
		if fields := strings.Fields(lead); len(fields) > len(words) && (startsWith(req.Args, lead) || lead == x.profile.Subcommand) {
			words = fields
		}
	}
	if words == nil && len(req.Args) > 0 && subcommandLike().MatchString(req.Args[0]) {
		words = req.Args[:1]
	}
	return words
}
