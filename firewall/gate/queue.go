package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/internal/session"
)

// The queue holds one record for each call that a session was stopped at, under a key made
// of the session's digest and the call's. Nothing blocks on it: the call fails, a person's
// answer turns the record into an approval or a refusal, and the agent's next try of the same
// call finds it there. An approval for a task also covers other calls, so an ask looks through
// all of its session's records, and is denied if one of them cannot be read.

// maxPending bounds what one session can put before a person.
const maxPending = 32

// An Answer is what a person says to a request.
type Answer string

// The answers.
const (
	// Once lets that session make that exact call once, within 5 minutes.
	Once Answer = "once"
	// Task lets it make every call to that destination that is not critical, for 30
	// minutes or until it reads something that those calls did not bring.
	Task Answer = "task"
	// No refuses that call for the rest of the session.
	No Answer = "no"

	pending Answer = ""
	granted Answer = "granted"
)

var lifetimes = map[Answer]time.Duration{
	pending: time.Hour, Once: 5 * time.Minute, Task: 30 * time.Minute, granted: 30 * time.Minute, No: forgetAfter,
}

// ErrNoRequest is the error for an id that is not in the queue.
var ErrNoRequest = errors.New("no such request; it may have expired, or its session may have ended")

// A Request is a call that the gate has stopped. Its texts are masked, but come
// from the agent: escape them before showing them.
type Request struct {
	ID      string `json:"id"`
	Session string `json:"session"`
	Client  string `json:"client,omitempty"`
	Call
	Rule   string    `json:"rule"`
	Reason string    `json:"reason"`
	Asked  time.Time `json:"asked"`
	// Answer is empty while the request waits.
	Answer  Answer    `json:"answer,omitempty"`
	Expires time.Time `json:"expires"`
}

// Answers returns those that the request can be given.
func (r Request) Answers() []Answer {
	if r.Action.Effect == 0 || r.Action.Effect >= flow.Critical || len(r.Action.Destination) == 0 {
		return []Answer{Once, No}
	}
	return []Answer{Once, Task, No}
}

// A request is a Request as it is stored. Once answered, it is the approval.
type request struct {
	Request
	// Scope is the session, or its series.
	Scope string `json:"scope"`
	// Covers is the label under which an approval for the task holds.
	Covers flow.Label `json:"covers,omitzero"`
	// Ran tells that the call that was asked about has run under that approval.
	Ran bool `json:"ran,omitempty"`
}

func (r *request) live() bool { return time.Now().Before(r.Expires) }

func (r *request) set(answer Answer) {
	lifetime := lifetimes[answer]
	if r.Scope != r.Session { // a series has no end
		lifetime = min(lifetime, time.Hour)
	}
	r.Answer, r.Expires = answer, time.Now().UTC().Add(lifetime)
}

// covers reports whether r approves a task that a call belongs to. It waives no
// further gate's rule that the person was not shown.
func (r *request) covers(asked Request, held flow.Label) bool {
	shown := foreignRules(r.Rule)
	return r.live() && r.Answer == Task && slices.Contains(asked.Answers(), Task) &&
		flow.Label{Sources: asked.Action.Destination}.Within(flow.Label{Sources: r.Action.Destination}) &&
		held.Within(r.Covers) && !slices.Contains(held.Sources, manyHosts) &&
		!slices.ContainsFunc(foreignRules(asked.Rule), func(rule string) bool { return !slices.Contains(shown, rule) })
}

func (s *Session) scope() string {
	if s.Series != "" {
		return "series " + digest(s.Series)
	}
	return s.ID
}

// keyPrefix starts the key of each of the session's requests.
func (s *Session) keyPrefix() string { return digest(s.scope()) + "-" }

// ask turns an ask into an allow if an approval covers it, and else queues it.
func (k *Keeper) ask(ctx context.Context, s *Session, call string, asked Request, held, produced flow.Label) (Verdict, error) {
	key := s.keyPrefix() + call
	var own request
	err := k.requests.update(ctx, key, func(r *request) (bool, error) {
		if own = *r; !own.live() {
			own = request{}
		}
		r.Ran = r.Answer == Task
		return own.ID != "" && own.Answer != Once, nil // which spends it
	})
	switch {
	case err != nil:
		return Verdict{}, err
	case own.Answer == Once:
		return Verdict{Decision: Allow, Rule: ruleOnce}, nil
	case own.Answer == Task && !own.Ran: // whatever the session has read while it waited
		return Verdict{Decision: Allow, Rule: ruleTask}, nil
	case own.Answer == granted:
		return Verdict{Decision: Allow, Rule: ruleHost}, nil
	case own.Answer == No:
		v := Verdict{Decision: Deny, Rule: ruleRefused, Reason: "the user has refused this call"}
		return v, k.stop(v, own.Request)
	}

	covered, waiting, err := k.search(ctx, s, asked, held, produced)
	if err != nil {
		return Verdict{}, err
	}
	if covered {
		return Verdict{Decision: Allow, Rule: ruleTask}, k.requests.update(ctx, key, func(r *request) (bool, error) {
			return r.live() && r.Answer != pending, nil // nobody need answer it now
		})
	}
	v := Verdict{Decision: Ask, Rule: asked.Rule, Reason: asked.Reason}
	if own.ID == "" && waiting >= maxPending {
		v.Reason += fmt.Sprintf("; it was not queued, as %d calls of this session already wait for a person", waiting)
		return v, &Stop{Verdict: v}
	}
	destination := asked.Action.Destination
	fresh := request{Request: asked, Scope: s.scope(), Covers: held.Join(produced).Join(flow.Label{Sources: destination, Private: destination})}
	fresh.ID, fresh.Asked = session.NewID()[:8], time.Now().UTC()
	fresh.set(pending)
	err = k.requests.update(ctx, key, func(r *request) (bool, error) {
		// New grounds get a new id, as a person may be reading the old ones.
		if !r.live() || r.Answer == Task || r.Answer == pending && r.Reason != fresh.Reason {
			*r = fresh
		}
		own = *r
		return true, nil
	})
	if err != nil {
		return Verdict{}, err
	}
	return v, k.stop(v, own.Request)
}

// search looks through the session's requests for a task that covers a call, and
// lets that task go on under what the call produces. It counts those that wait.
func (k *Keeper) search(ctx context.Context, s *Session, asked Request, held, produced flow.Label) (covered bool, waiting int, _ error) {
	all, err := k.requests.list(ctx, s.keyPrefix())
	task := ""
	for key, r := range all {
		switch {
		case !r.live():
			err = cmp.Or(err, k.requests.update(ctx, key, func(r *request) (bool, error) { return r.live(), nil }))
		case r.Answer == pending:
			waiting++
		case r.covers(asked, held):
			task = key
		}
	}
	if err != nil || task == "" {
		return false, waiting, err
	}
	err = k.requests.update(ctx, task, func(r *request) (bool, error) {
		if covered = r.covers(asked, held); covered {
			r.Covers = r.Covers.Join(produced)
		}
		return r.live(), nil
	})
	return covered, waiting, err
}

// Requests returns the calls that wait for a person, and the answers that still
// hold, the oldest first. With [ErrUnreadable] it still returns those that can be read.
func (k *Keeper) Requests(ctx context.Context) ([]Request, error) {
	all, err := k.requests.list(ctx, "")
	var list []Request
	for r := range maps.Values(all) {
		if r.live() && r.Answer != granted {
			list = append(list, r.Request)
		}
	}
	slices.SortFunc(list, func(a, b Request) int { return cmp.Or(a.Asked.Compare(b.Asked), cmp.Compare(a.ID, b.ID)) })
	return list, err
}

// Answer records a person's answer to a request, in place of any earlier one. No
// tool may lead here.
func (k *Keeper) Answer(ctx context.Context, id string, answer Answer) error {
	all, err := k.requests.list(ctx, "")
	for key, found := range all {
		if found.ID != id || !found.live() {
			continue
		}
		if !slices.Contains(found.Answers(), answer) {
			return fmt.Errorf("this request cannot be answered %q, only %q", answer, found.Answers())
		}
		if err := k.record(found.Session, found.Client, "approve", found.Tool+" "+found.Target, string(answer)); err != nil {
			return err
		}
		return k.requests.update(ctx, key, func(r *request) (bool, error) {
			if r.ID != id {
				return false, ErrNoRequest
			}
			r.set(answer)
			return true, nil
		})
	}
	return cmp.Or(err, ErrNoRequest) // it may be the one that cannot be read
}

// Grant lets a session make one exact call, as often as it likes for 30 minutes,
// without asking. It is for a call that the person has spelled out themselves.
func (k *Keeper) Grant(ctx context.Context, s *Session, tool, arguments string) error {
	if k.opts.Mode == Off {
		return nil
	}
	return k.requests.update(ctx, s.keyPrefix()+digest(tool, arguments), func(r *request) (bool, error) {
		*r = request{Request: Request{ID: session.NewID(), Session: s.ID, Call: Call{Tool: tool}}, Scope: s.scope()}
		r.set(granted)
		return true, nil
	})
}
