package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/internal/session"
	"github.com/tongs/tongs/runner/service"
)

// maxSmall bounds a body that is always shown to the gate.
const maxSmall = 64 << 10

var errTooLarge = fmt.Errorf("its body is larger than the %d MiB that an approval can be bound to", maxChecked>>20)

// action describes an admitted request to the gate.
func (r *Runner) action(ctx context.Context, a *api, req *http.Request, body func() string) flow.Action {
	known := service.Evidence{Header: req.Header, Body: body}
	if judge := CallerOf(ctx).Gate; judge != nil && judge.Mode() != gate.Off {
		known.DefaultBranch = func(repository *url.URL) string { return transport{r, a}.defaultBranchAt(ctx, repository) }
	}
	p := a.Classify(req.Method, req.URL, known)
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

// task words for the gate what an approval of a request covers.
func (a *api) task(r service.Request) string { return "on " + a.name + ": " + a.TaskOf(r) }

// describe tells the gate of a program's request. It leaves req with a body that reads from its start.
func (t transport) describe(call *Call, req *http.Request, op *Op[*http.Response]) error {
	if call.caller.Gate.Mode() != gate.Off && t.describeGit(call, req, op) {
		return nil
	}
	a := t.api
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
	op.Action = t.runner.action(req.Context(), a, req, func() string { body, _ := peek(); return body })
	if a.Model && call.parent != nil && call.parent.byPerson { // the agent's own thinking, which is no source
		op.Action.Produces = flow.Label{}
	}
	asked := service.Request{Method: req.Method, URL: req.URL, Header: req.Header}
	small := req.Body == nil || req.Body == http.NoBody || req.ContentLength > 0 && req.ContentLength <= maxSmall
	if small || !call.isCovered(op.Action) && call.caller.Gate.Mode() == gate.Enforce {
		body, err := peek()
		switch {
		case err == nil:
			asked.Body, asked.About = body, call.parent.about(op.Action.Effect, body)
			op.Action.Task, op.Arguments = a.task(asked), a.name+" "+req.Method+" "+req.URL.String()+"\n\n"+body
			return nil
		case op.Action.Effect >= flow.Critical || !errors.Is(err, errTooLarge):
			return refuse("%w", err)
		}
	}
	// Unlike any other call, so that no approval of one call fits it.
	op.Arguments = fmt.Sprintf("%s\n\n(a large or streamed body, not read: %s)", op.Target, session.NewID())
	op.Action.Task = a.task(asked) + ", with any large or streamed body"
	return nil
}

// about follows which repository gh has last asked about. Only gh's own requests can be
// trusted to act on that one, and `gh api` sends none before the agent's.
func (c *Call) about(effect flow.Effect, body string) string {
	if c == nil || !c.known {
		return ""
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if effect == flow.Read {
		c.repository = cmp.Or(service.RepositoryIn(body), c.repository)
	}
	return c.repository
}
