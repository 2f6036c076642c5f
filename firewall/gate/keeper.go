package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/internal/party"
	"github.com/tongs/tongs/internal/session"
	"github.com/tongs/tongs/mask"
)

// How much is kept of a call, in bytes.
const (
	maxArguments = 256 << 10
	maxTarget    = 2 << 10
	maxBy        = 160
)

// marker starts what a sanitizer puts in a secret's place.
const marker = "[hidden:"

// Options say how a [Keeper] judges. The zero Options enforce [Rules].
type Options struct {
	Mode Mode
	// Gate takes the place of Rules. To add a second opinion, use [Strictest].
	Gate Gate
	// UntrustedStart gives every session the source [flow.Client].
	UntrustedStart bool
	// UntrustedWorkspace gives every workspace the source [flow.Workspace].
	UntrustedWorkspace bool
	// Audit, if set, records what people answer and clear.
	Audit audit.Sink
}

// A Keeper admits calls. It holds no state outside its store, so any number of them
// may serve the same sessions. It is safe for concurrent use.
type Keeper struct {
	sanitizer mask.Sanitizer
	opts      Options
	sessions  table[SessionState]
	requests  table[request]
	folders   table[folders]
	rules     table[rule]
}

// New returns a Keeper.
func New(sanitizer mask.Sanitizer, store Store, opts Options) (*Keeper, error) {
	if sanitizer == nil || store == nil {
		return nil, errors.New("a gate keeper needs a sanitizer and a store")
	}
	if opts.Gate == nil {
		opts.Gate = Rules{}
	}
	if opts.Audit == nil {
		opts.Audit = audit.Discard
	}
	return &Keeper{
		sanitizer, opts,
		table[SessionState]{store, "sessions"}, table[request]{store, "requests"}, table[folders]{store, "workspaces"},
		table[rule]{store, "rules"},
	}, nil
}

// Mode returns the mode that k was made with. While it is [Off], labels are not followed.
func (k *Keeper) Mode() Mode { return k.opts.Mode }

// Admit judges a call, which may run only if the error is nil. The error is a
// [*Stop] unless the gate or its store has failed. The verdict is for the audit
// log, and is set in either case.
//
// The session takes on the call's label now, so that no concurrent call can act
// on the result without it. Call [Keeper.Release] before showing that result.
func (k *Keeper) Admit(ctx context.Context, s *Session, call Call) (Verdict, error) {
	if k.opts.Mode == Off {
		return Verdict{Decision: Allow, Rule: ruleOff}, nil
	}
	v, err := k.admit(ctx, s, call)
	if _, stopped := errors.AsType[*Stop](err); err != nil && !stopped {
		v = Verdict{Decision: Deny, Rule: ruleError, Reason: err.Error()}
		err = fmt.Errorf("not run, as the gate cannot decide: %w", err)
	}
	if k.opts.Mode == Audit {
		return v, nil
	}
	return v, err
}

func (k *Keeper) admit(ctx context.Context, s *Session, call Call) (Verdict, error) {
	held, err := k.held(ctx, s)
	if err != nil {
		return Verdict{}, err
	}
	if call.Workspace, err = realPath(call.Workspace); err != nil && call.Action.Files != "" {
		return Verdict{}, err
	}
	shown := call
	shown.Target, shown.Arguments = k.show(call.Target, maxTarget), k.show(call.Arguments, maxArguments)
	shown.Action.Task = k.show(call.Action.Task, maxTarget)
	produced, err := k.produced(ctx, shown)
	if err != nil {
		return Verdict{}, err
	}
	if call.Action.Files == flow.Runs || call.Action.Files == flow.Exchanges {
		written := marksOf(produced.files, "a call that wrote to the workspace", time.Time{})
		held = held.with(slices.DeleteFunc(written, isWorkspace))
	}

	news := slices.DeleteFunc(slices.Clone(held), func(m Mark) bool { return m.At.Before(call.Since) })
	v, err := decide(ctx, k.opts.Gate, Query{s.ID, news.Label(), shown})
	if err != nil {
		return Verdict{}, err
	}
	if v.Decision != Allow {
		v.Reason = k.show(explain(v, call.Action, held), maxTarget)
		if strings.Count(shown.Arguments, marker) > strings.Count(call.Arguments, marker) {
			v.Reason = "its arguments hold text that looks like a secret, hidden here, which would be sent as it is; " + v.Reason
		}
	}
	switch {
	case k.opts.Mode == Audit:
	case v.Decision == Deny:
		return v, &Stop{Verdict: v}
	case v.Decision == Ask:
		call.Action.Task = taskOf(call)
		shown.Action.Task = k.show(call.Action.Task, maxTarget)
		asked := request{
			Request: Request{Session: s.ID, Client: s.Client, Call: shown, Rule: v.Rule, Reason: v.Reason},
			cover:   coverOf(call.Action, held.with(produced.all).Label(), v.Rule),
		}
		if v, err = k.ask(ctx, s, digest(call.Tool, call.Arguments+call.Content), asked, held.Label()); err != nil {
			return v, err
		}
	}

	if call.Action.Files == flow.Writes || call.Action.Files == flow.Exchanges {
		if err := k.raiseWorkspace(ctx, call.Workspace, held.with(produced.all)); err != nil {
			return Verdict{}, err
		}
	}
	return v, k.raise(ctx, s, produced.all)
}

// taskOf returns the call's task, or "" if only the call itself can be approved.
func taskOf(call Call) string {
	a := call.Action
	if a.Effect == 0 || a.Effect >= flow.Critical || len(a.Destination) == 0 {
		return ""
	}
	if a.Task != "" {
		return a.Task
	}
	var parties party.Set
	if !parties.AddJSON(call.Arguments) {
		parties.AddText(call.Arguments)
	}
	return "calls of " + call.Tool + " to " + list(a.Destination) + parties.String()
}

// Release adds what an admitted call has turned out to bring, also to the workspace if it has written there, and
// what another session wrote to the workspace meanwhile. If it fails, the call's result must not be shown.
func (k *Keeper) Release(ctx context.Context, s *Session, call Call) error {
	if k.opts.Mode == Off || call.Action.Files == "" {
		return nil
	}
	call.Target = k.show(call.Target, maxTarget)
	produced, err := k.produced(ctx, call)
	if err == nil && call.Action.Files == flow.Writes {
		err = k.raiseWorkspace(ctx, call.Workspace, produced.all)
	}
	if err == nil {
		err = k.raise(ctx, s, produced.all)
	}
	if err != nil && k.opts.Mode != Audit {
		return fmt.Errorf("the call ran, but its result is withheld, as the gate cannot label it: %w", err)
	}
	return nil
}

// A SessionKeeper is a [Keeper] at work for one session: a runner.Gate.
type SessionKeeper struct {
	keeper  *Keeper
	session *Session
}

// For returns k for the calls of one session.
func (k *Keeper) For(s *Session) SessionKeeper { return SessionKeeper{k, s} }

// Admit is [Keeper.Admit].
func (k SessionKeeper) Admit(ctx context.Context, call Call) (Verdict, error) {
	return k.keeper.Admit(ctx, k.session, call)
}

// Release is [Keeper.Release].
func (k SessionKeeper) Release(ctx context.Context, call Call) error {
	return k.keeper.Release(ctx, k.session, call)
}

// Mode is [Keeper.Mode].
func (k SessionKeeper) Mode() Mode { return k.keeper.Mode() }

// An outcome is what a call brings into its session.
type outcome struct {
	all   Marks
	files flow.Label // the part that is the workspace's
}

func (k *Keeper) produced(ctx context.Context, shown Call) (o outcome, _ error) {
	by, now := k.show(strings.TrimSpace(shown.Tool+" "+shown.Target), maxBy), time.Now().UTC()
	o.all = marksOf(shown.Action.Produces, by, now)
	if shown.Action.Files != "" {
		marks, err := k.Workspace(ctx, shown.Workspace)
		if err != nil {
			return outcome{}, err
		}
		o.files = marks.Label()
		o.all = o.all.with(marksOf(o.files, by+", through the workspace's files", now))
	}
	return o, nil
}

func (k *Keeper) show(text string, limit int) string {
	shown := mask.Head(k.sanitizer, text, limit)
	if shown.Omitted == 0 {
		return shown.Text
	}
	return fmt.Sprintf("%s (%d more bytes not shown)", shown, shown.Omitted)
}

// record audits what a person did, before it takes effect.
func (k *Keeper) record(sessionID, client, tool, target, detail string) error {
	process, _ := session.Of(context.Background())
	err := k.opts.Audit.Record(audit.Event{
		Time: time.Now().UTC(), Session: cmp.Or(sessionID, process), Client: client,
		Call: session.NewID(), Tool: tool, Target: target, Outcome: audit.OK, Detail: detail,
	})
	if err != nil {
		return fmt.Errorf("not done, as the audit log cannot be written: %w", err)
	}
	return nil
}
