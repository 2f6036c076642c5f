package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/internal/jsonmap"
	"github.com/tongs/tongs/internal/session"
	"github.com/tongs/tongs/ref"
)

// A Plan is what a call would do.
type Plan struct {
	// Target is what it acts on, for the audit log: a method and path, a query, or a
	// command line with its placeholders.
	Target string
	// Refs are the references that it may use.
	Refs []ref.Ref
	// Content is as in [gate.Call].
	Content string
	// Action is the call as the gate sees it. Without an effect, it counts as a write
	// that no untrusted source may drive, and its result as untrusted and private.
	Action flow.Action
}

// An Op is a call that has been checked and is ready to run once. As with a prepared
// statement, what is judged is the very value that then runs.
type Op[T any] struct {
	Tool string
	// Arguments tell it from every other call to the tool. An approval is bound to this text.
	Arguments string
	Plan
	// Run does the work. A call that it makes with its context is a child of this one.
	Run func(context.Context, *Call) (T, error)
	// Mask returns the result as it may be shown. If it is nil, each text in the result's
	// JSON form is masked, which leaves out unexported fields.
	Mask func(*Call, T) (T, error)
	// Diagnostic lets it run while the stored secrets cannot be read, so that it can say why.
	Diagnostic bool
}

// Masked is the [Op.Mask] of an op whose Run has masked its result already.
func Masked[T any](_ *Call, result T) (T, error) { return result, nil }

// Do takes op through the pipeline.
func Do[T any](ctx context.Context, r *Runner, op Op[T]) (T, error) {
	return PrepareAndDo(ctx, r, op.Tool, func(context.Context) (Op[T], error) { return op, nil })
}

// PrepareAndDo is the pipeline, which every call passes: preload, prepare, gate, audit,
// run, mask. An error from prepare is recorded as a refusal of the target that its op has.
// Errors and panics are masked like results.
func PrepareAndDo[T any](ctx context.Context, r *Runner, tool string, prepare func(context.Context) (Op[T], error)) (result T, err error) {
	var none T
	ctx, c := r.newCall(ctx, tool)
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("the tool panicked: %v", value)
		}
		if err = c.end(ctx, err); err != nil {
			result = none
		}
	}()

	unmasked := r.Preload(ctx)
	op, err := prepare(ctx)
	if unmasked != nil && !op.Diagnostic {
		return none, unmasked // and nothing of the call is quoted
	}
	c.arguments = op.Arguments
	if c.describe(op.Plan); err != nil {
		return none, err
	}
	if err := c.admit(ctx, op.Arguments); err != nil {
		return none, err
	}
	if err := c.start(ctx); err != nil {
		return none, err
	}
	result, err = op.Run(ctx, c)
	// A value may have been stored meanwhile. If the store no longer opens, what it
	// held before is still masked.
	_ = r.Preload(ctx)
	if withheld := c.release(ctx); withheld != nil {
		return none, withheld
	}
	switch {
	case err != nil:
		return none, err
	case op.Mask != nil:
		return op.Mask(c, result)
	}
	return jsonmap.Value(result, c.MaskField)
}

// A Caller is who makes the calls under a context. Without one, they belong to the
// process's own session, and no gate judges them.
type Caller struct {
	// Session groups the calls in the audit log. Client is whom the host has authenticated, if anyone.
	Session, Client string
	// Gate, if set, judges each call. [gate.Keeper.For] makes one.
	Gate Gate
	// Progress, if set, is told how a call is getting on, in text that is not masked yet.
	Progress func(message string)
}

// A Gate judges one session's calls, as the methods of a [gate.Keeper] do.
type Gate interface {
	Admit(context.Context, gate.Call) (gate.Verdict, error)
	Release(context.Context, gate.Call) error
	Mode() gate.Mode
}

// A frame is the one value that Tongs keeps in a context.
type frame struct {
	Caller
	call *Call // in progress, if any
}

func (f frame) Identity() (id, client string) { return f.Session, f.Client }

func frameOf(ctx context.Context) frame {
	f, _ := ctx.Value(session.Key{}).(frame)
	return f
}

// WithCaller makes the calls under the returned context the caller's, and no other call's children.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, session.Key{}, frame{Caller: caller})
}

// CallerOf returns the caller of ctx, or the zero Caller.
func CallerOf(ctx context.Context) Caller { return frameOf(ctx).Caller }

// Progress tells the caller of ctx how its call is getting on.
func Progress(ctx context.Context, message string) {
	if report := CallerOf(ctx).Progress; report != nil {
		report(message)
	}
}

// Judged returns the plan's action as the gate is shown it for a call to tool.
func (p Plan) Judged(tool string) flow.Action {
	if p.Action.Effect != 0 {
		return p.Action
	}
	worst := flow.Policy{}.Action(flow.Write, flow.Tool(tool))
	worst.Produces, worst.Files = worst.Produces.Join(p.Action.Produces), p.Action.Files
	return worst
}

// An allowance is what a call's children may do on its verdict.
type allowance struct {
	effect      flow.Effect
	destination flow.Tags // nil for a call that has not said where it goes
}

func (c *Call) isCovered(a flow.Action) bool {
	if c.parent == nil {
		return false
	}
	allowed := c.parent.allowed
	return a.Effect <= allowed.effect && (allowed.destination == nil ||
		!slices.ContainsFunc(a.Destination, func(tag flow.Tag) bool { return !allowed.destination.Match(tag) }))
}

// cover returns a child's action as it is judged if it does no more than c was allowed.
// The gate is still shown it, to follow what it reads, but mostly as one that any source may drive.
func (c *Call) cover(a flow.Action) (_ flow.Action, since time.Time) {
	parent := c.plan.Judged(c.event.Tool)
	accepts, cleared := flow.Tags{flow.All}, flow.Tags{flow.All}
	switch {
	case c.lasting && a.Effect >= flow.Write:
		// What the session has read since may drive it, by way of a file or a port.
		own := parent.Destination.Union(flow.Tags{flow.Commands})
		accepts, cleared, since = a.Accepts.Union(parent.Accepts).Union(own), a.Cleared.Union(parent.Cleared).Union(own), c.began
	case a.Files == flow.Runs && c.plan.Action.Files != flow.Runs:
		// What was written to the workspace may drive it, and the parent was not judged for that.
		a.Accepts = a.Accepts.Union(parent.Accepts).Union(parent.Produces.Sources)
		a.Cleared = a.Cleared.Union(parent.Cleared).Union(parent.Produces.Private)
		return a, since
	}
	a.Effect, a.Accepts, a.Cleared = min(a.Effect, flow.Write), accepts, cleared
	return a, since
}

// admit returns nil only if the call may run.
func (c *Call) admit(ctx context.Context, arguments string) error {
	action := c.plan.Judged(c.event.Tool)
	if c.allowed = (allowance{action.Effect, nil}); c.plan.Action.Effect != 0 {
		c.allowed.destination = append(flow.Tags{}, action.Destination...)
	}
	if c.byPerson {
		c.allowed = allowance{flow.Write, nil}
	}
	if c.caller.Gate == nil || c.byPerson {
		return nil
	}
	covered := c.isCovered(action)
	var since time.Time
	if covered {
		action, since = c.parent.cover(action)
	}
	brings := action.Produces
	if c.parent != nil && c.parent.known {
		action.Accepts, action.Cleared = action.Accepts.Union(c.parent.policy.Accepts), action.Cleared.Union(c.parent.policy.Cleared)
		action.Produces = flow.Label{} // nothing obeys what git or gh reads until the command's output is shown
	}
	if c.parent != nil && !covered { // or a stream of requests would stop the clock for good
		defer c.parent.clock.hold()()
	}
	c.judged = gate.Call{Tool: c.event.Tool, Target: c.plan.Target, Arguments: arguments, Content: c.plan.Content, Action: action, Workspace: c.runner.workspace.Path(), Since: since}
	v, err := c.caller.Gate.Admit(c.ungated(ctx), c.judged)
	c.event.Verdict, c.event.Rule = string(v.Decision), v.Rule
	if _, stopped := errors.AsType[*gate.Stop](err); stopped {
		return refusedError{err}
	}
	if err == nil && c.parent != nil {
		c.parent.bring(brings)
	}
	if err == nil && v.Decision != gate.Allow {
		c.Note("the gate would have stopped it: " + v.Reason)
	}
	return err
}

// bring adds to the label of the call's output.
func (c *Call) bring(label flow.Label) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.brought = c.brought.Join(label)
}

func (c *Call) broughtSoFar() flow.Label {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.brought
}

// release must succeed before any of the call's output is shown.
func (c *Call) release(ctx context.Context) error {
	if c.judged.Tool == "" {
		return nil
	}
	judged := c.judged
	c.mu.Lock()
	if judged.Action.Produces = judged.Action.Produces.Join(c.brought); c.unseen && len(c.brought.Sources) == 0 {
		judged.Action.Produces.Sources = flow.Tags{flow.Commands}
	}
	if c.saved {
		judged.Action.Files = flow.Writes
	}
	c.mu.Unlock()
	err := c.caller.Gate.Release(c.ungated(context.WithoutCancel(ctx)), judged)
	if err != nil {
		c.postscript = ""
	}
	return err
}

// ungated keeps a gate's own requests, as to a remote one, from being judged in turn.
func (c *Call) ungated(ctx context.Context) context.Context {
	return WithCaller(ctx, Caller{Session: c.caller.Session, Client: c.caller.Client})
}
