package runner

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/internal/session"
)

// maxSmall bounds a body that is always shown to the gate.
const maxSmall = 64 << 10

var errTooLarge = fmt.Errorf("its body is larger than the %d MiB that an approval can be bound to", maxChecked>>20)

// action describes an admitted request to the gate.
func (a *api) action(req *http.Request, body func() string) flow.Action {
	p := a.Classify(req.Method, req.URL, body)
	return p.Action(p.Effect, flow.Service(a.name))
}

// bodyOf reads again the body of a request that [Runner.Call] has made.
func bodyOf(req *http.Request) func() string {
	return func() string {
		if req.GetBody == nil {
			return ""
		}
		body, _ := req.GetBody() // it is in memory
		text, _ := io.ReadAll(body)
		return string(text)
	}
}

// describe tells the gate of a program's request. It leaves req with a body that reads from its start.
func (a *api) describe(call *Call, req *http.Request) (_ flow.Action, arguments string, _ error) {
	peek := sync.OnceValues(func() (string, error) {
		if req.Body == nil || req.Body == http.NoBody {
			return "", nil
		}
		head, err := io.ReadAll(io.LimitReader(req.Body, maxChecked+1))
		req.Body = readCloser{io.MultiReader(bytes.NewReader(head), req.Body), req.Body}
		if len(head) > maxChecked {
			return "", fmt.Errorf("%w; a person can give its route another effect in services.%s.routes", errTooLarge, a.name)
		}
		return string(head), err
	})
	action := a.action(req, func() string { body, _ := peek(); return body })
	if a.Model && call.parent != nil && call.parent.byPerson { // the agent's own thinking, which is no source
		action.Produces = flow.Label{}
	}
	small := req.Body == nil || req.Body == http.NoBody || req.ContentLength > 0 && req.ContentLength <= maxSmall
	if small || !call.isCovered(action) && call.caller.Gate.Mode() == gate.Enforce {
		body, err := peek()
		switch {
		case err == nil:
			return action, a.name + " " + req.Method + " " + req.URL.String() + "\n\n" + body, nil
		case action.Effect >= flow.Critical || !errors.Is(err, errTooLarge):
			return action, "", refuse("%w", err)
		}
	}
	// Unlike any other call, so that no approval of one call fits it.
	return action, fmt.Sprintf("%s\n\n(a large or streamed body, not read: %s)", a.target(req.Method, req.URL), session.NewID()), nil
}

// commandAction describes a run of c to the gate. A command accepts and is cleared
// for what all of its services are, beside what it says itself.
func (r *Runner) commandAction(c Command) flow.Action {
	p, files := c.Policy, flow.Runs
	var tags, sources flow.Tags
	var accepts, cleared []flow.Tags
	for _, name := range c.Services {
		s := r.apis[name]
		tags, accepts, cleared = append(tags, flow.Service(name)), append(accepts, s.Accepts), append(cleared, s.Cleared)
		if !s.Trusted {
			sources = append(sources, flow.Service(name))
		}
	}
	if len(tags) == 0 {
		tags, sources, files = flow.Tags{flow.Commands}, flow.Tags{flow.Commands}, flow.Reads
		accepts = append(accepts, tags)
	} else if len(c.Hosts) > 0 { // which are no service, and may be anyone
		sources = append(sources, flow.Commands)
	}
	p.Accepts, p.Cleared = p.Accepts.Union(common(accepts)), p.Cleared.Union(common(cleared))
	action := p.Action(cmp.Or(p.Effect, flow.Write), tags...)
	if action.Files = files; !p.Trusted {
		action.Produces.Sources = sources.Union(nil)
	}
	return action
}

// common returns the tags that every one of sets matches.
func common(sets []flow.Tags) flow.Tags {
	return slices.DeleteFunc(slices.Concat(sets...), func(tag flow.Tag) bool {
		return slices.ContainsFunc(sets, func(set flow.Tags) bool { return !set.Match(tag) })
	})
}
