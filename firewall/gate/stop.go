package gate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/internal/advice"
)

// A Stop is the error for a call that the gate does not let run.
type Stop struct {
	Verdict
	// Request is the call's place in the queue, if it has one.
	Request *Request

	inMemory bool // and so out of the sight of tongs approve
}

// Pending returns the request that err stands for, if that is a call that waits for a person.
func Pending(err error) *Request {
	if stop, ok := errors.AsType[*Stop](err); ok && stop.Decision == Ask {
		return stop.Request
	}
	return nil
}

func (k *Keeper) stop(v Verdict, r Request) *Stop {
	_, inMemory := k.requests.store.(*memory)
	return &Stop{v, &r, inMemory}
}

// Error is for the agent: it says why, and what the person can do.
func (s *Stop) Error() string { return s.Unwrap().Error() }

// Unwrap returns the same with the advice apart.
func (s *Stop) Unwrap() error {
	stopped := fmt.Sprintf("stopped by the gate (rule %s): %s.", cmp.Or(s.Rule, "unnamed"), strings.TrimSuffix(s.Reason, "."))
	const never = " Do not try it again, in this or another way."
	switch {
	case s.Request == nil:
		return errors.New(stopped)
	case s.inMemory && s.Request.Answer == No:
		return errors.New(stopped + never)
	case s.Request.Answer == No:
		return advice.Add(errors.New(stopped+never), "(They can change their mind with `tongs approve %s`.)", s.Request.ID)
	case s.inMemory:
		return advice.Add(errors.New(stopped+" Nothing was run."), "Once the user has allowed it, make the same call again.")
	}
	return advice.Add(errors.New(stopped+" Nothing was run."), "The user can review it with `tongs approve %s` in their own terminal; "+
		"once they have allowed it, make the same call again.", s.Request.ID)
}

// explain names every ground for asking, as one approval waives them all.
func explain(v Verdict, a flow.Action, held Marks) string {
	label := held.Label()
	sources, private := outside(label.Sources, a.Accepts, a.Destination), outside(label.Private, a.Cleared, a.Destination)
	var grounds []string
	switch rules := strings.Split(v.Rule, ruleSeparator); {
	case !slices.ContainsFunc(rules, isOwnRule):
		return cmp.Or(v.Reason, "no reason was given")
	case slices.Contains(rules, RuleCritical):
		grounds = append(grounds, "is critical, so a person approves it each time")
	}
	if len(sources) > 0 && a.Effect >= flow.Write {
		grounds = append(grounds, "may be driven by untrusted text from "+name(sources, held, false))
	}
	switch {
	case len(private) == 0:
	case len(grounds) > 0 && slices.Equal(private, sources[:min(len(sources), len(private))]):
		grounds = append(grounds, "may carry off private data from "+list(private))
	default:
		grounds = append(grounds, "may carry off private data from "+name(private, held, true))
	}
	return strings.TrimPrefix(v.Reason+"; it "+strings.Join(grounds, "; it "), "; ")
}

// name lists tags, with the call that brought the first.
func name(tags flow.Tags, held Marks, private bool) string {
	text := fmt.Sprintf(`%s (as [gate] start is "untrusted")`, tags[0])
	if mark, _ := held.find(tags[0], private); mark.By != "" {
		text = fmt.Sprintf("%s (brought by %s)", tags[0], mark.By)
	}
	if len(tags) > 1 {
		text += " and from " + list(tags[1:])
	}
	return text
}

func list(tags flow.Tags) string {
	const most = 4
	var names []string
	for _, tag := range tags[:min(len(tags), most)] {
		names = append(names, string(tag))
	}
	if len(tags) > most {
		names = append(names, fmt.Sprint(len(tags)-most, " more"))
	}
	return strings.Join(names, ", ")
}
