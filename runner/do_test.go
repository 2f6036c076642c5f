package runner_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner"
)

type work = func(context.Context, *runner.Call) (string, error)

func (r *rig) do(ctx context.Context, tool string, plan runner.Plan, run work) (string, error) {
	return runner.Do(ctx, r.Runner, runner.Op[string]{Tool: tool, Plan: plan, Run: run})
}

func (r *rig) refuse(t *testing.T, plan runner.Plan) audit.Event {
	_, err := runner.PrepareAndDo(t.Context(), r.Runner, "own", func(context.Context) (runner.Op[string], error) {
		return runner.Op[string]{Plan: plan}, errBroken
	})
	equal(t, errors.Is(err, errBroken), true)
	return r.lastEvent()
}

var (
	template = ref.MustParseTemplate(placeholder)
	usesKey  = runner.Plan{Refs: template.Refs()}
)

func reveal(ctx context.Context, call *runner.Call) (string, error) {
	secret, err := call.Expand(ctx, template)
	return secret.Reveal(), err
}

// A later use would be in no audit event, and its hold would never be released.
func TestAnOpsResultIsMaskedAndItsAccessEnds(t *testing.T) {
	r := newRig(t).start(t, runner.Config{})
	var kept *runner.Call
	got, err := r.do(t.Context(), "own", usesKey, func(ctx context.Context, call *runner.Call) (string, error) {
		kept = call
		return reveal(ctx, call)
	})
	must(t, err)
	equal(t, got, marker)
	_, err = kept.Expand(t.Context(), template)
	equal(t, errors.Is(err, runner.ErrRefused), true)
	_, err = kept.Fields(t.Context(), template.Refs()[0], "value")
	equal(t, errors.Is(err, runner.ErrRefused), true)
	_, err = r.do(t.Context(), "own", runner.Plan{}, reveal)
	wantError(t, err, "out of scope")
}

func TestAChildHasItsOwnRecordAndAddsToItsParents(t *testing.T) {
	r := newRig(t).start(t, runner.Config{})
	_, err := r.do(runner.WithCaller(t.Context(), runner.Caller{Session: "s", Client: "ci"}), "outer", runner.Plan{}, func(ctx context.Context, _ *runner.Call) (string, error) {
		return r.do(ctx, "inner", usesKey, reveal)
	})
	must(t, err)
	refs := []string{"test://app/token"}
	r.wantEvents(t, audit.Event{Client: "ci", Tool: "outer", Outcome: audit.Started},
		audit.Event{Client: "ci", Tool: "inner", Refs: refs, Outcome: audit.Started},
		audit.Event{Client: "ci", Tool: "inner", Refs: refs, Outcome: audit.OK, Masked: true},
		audit.Event{Client: "ci", Tool: "outer", Refs: refs, Outcome: audit.OK, Masked: true})
	e := r.ring.Events()
	equal(t, e[0].Call == e[3].Call && e[0].Call != e[1].Call && e[1].Session == "s", true)
}

func TestAChildIsJudgedIfItDoesMoreThanItsParent(t *testing.T) {
	to := func(effect flow.Effect, name string) runner.Plan {
		return runner.Plan{Action: flow.Policy{}.Action(effect, flow.Service(name))}
	}
	runsFiles := to(flow.Write, "a")
	runsFiles.Action.Files = flow.Runs
	for _, tc := range []struct {
		parent, child runner.Plan
		stopped       bool
	}{
		{to(flow.Read, "a"), to(flow.Read, "b"), false},
		{to(flow.Read, "a"), to(flow.Write, "a"), true},
		{to(flow.Write, "a"), to(flow.Write, "a"), false},
		{to(flow.Write, "a"), to(flow.Write, "b"), true},
		{to(flow.Write, "a"), to(flow.Critical, "a"), true},
		{to(flow.Critical, "a"), to(flow.Critical, "a"), false},
		{runner.Plan{}, to(flow.Write, "b"), false},
		{runner.Plan{}, runsFiles, true},
		{runsFiles, runsFiles, false},
		{runner.Plan{}, to(flow.Critical, "b"), true},
	} {
		r, session := newRig(t).start(t, runner.Config{}), gate.NewSession()
		keeper, err := gate.New(r.sanitizer, gate.Memory(), gate.Options{})
		must(t, errors.Join(err, keeper.Grant(t.Context(), session, "parent", "")))
		download := flow.Action{Effect: flow.Local, Files: flow.Writes, Produces: flow.Label{Sources: flow.Tags{flow.Service("other")}}}
		_, err = keeper.Admit(t.Context(), gate.NewSession(), gate.Call{Action: download, Workspace: r.dir})
		must(t, err)
		ran := false
		_, err = r.do(runner.WithCaller(t.Context(), runner.Caller{Gate: keeper.For(session)}), "parent", tc.parent, func(ctx context.Context, _ *runner.Call) (string, error) {
			return r.do(ctx, "child", tc.child, func(context.Context, *runner.Call) (string, error) { ran = true; return "", nil })
		})
		if label, _ := keeper.Label(t.Context(), session); ran == tc.stopped || (gate.Pending(err) != nil) != tc.stopped || ran && !tc.child.Action.Produces.Within(label) {
			t.Errorf("%+v: ran is %t, with %v and the label %v", tc, ran, err, label)
		}
	}
}

func TestEventsAreMaskedAndThenCut(t *testing.T) {
	r := newRig(t).start(t, runner.Config{})
	must(t, r.sanitizer.Learn("key", token))
	e := r.refuse(t, runner.Plan{Target: strings.Repeat(".", 2<<10-7) + token, Refs: []ref.Ref{ref.MustParse("test://" + token)}})
	equal(t, strings.TrimLeft(e.Target, "."), "[hidden…")
}

func TestARefusedCallCannotFillTheLogWithReferences(t *testing.T) {
	var plan runner.Plan
	for i := range 1000 {
		plan.Refs = append(plan.Refs, ref.MustParse(fmt.Sprintf("test://%09d", i)))
	}
	got := newRig(t).start(t, runner.Config{}).refuse(t, plan).Refs
	equal(t, got[127:], []string{"test://000000127", "(872 more)"})
}

type textError string

func (e textError) Error() string { return string(e) }

func TestAMaskedErrorKeepsItsKindAndNoMore(t *testing.T) {
	_, err := newRig(t).start(t, runner.Config{}).do(t.Context(), "own", usesKey, func(ctx context.Context, call *runner.Call) (string, error) {
		value, _ := reveal(ctx, call)
		return value, &runner.Refusal{Reason: textError(value), Advice: "drop " + value}
	})
	wantError(t, err, marker+"; drop "+marker)
	refusal, _ := errors.AsType[*runner.Refusal](err)
	noSecret(t, refusal)
	if _, opened := errors.AsType[textError](err); opened || !errors.Is(err, textError(token)) {
		t.Error("want Is to see the cause, and As not to")
	}
}

func TestAHostReplacesAdviceOnce(t *testing.T) {
	r := newRig(t).start(t, runner.Config{Advise: func(r runner.Refusal) string { return "ask IT, not " + strings.Fields(r.Advice)[1] }})
	_, err := r.do(t.Context(), "own", runner.Plan{}, func(ctx context.Context, _ *runner.Call) (string, error) {
		_, err := r.Call(ctx, runner.CallRequest{Service: "pay"})
		return "", err
	})
	equal(t, err.Error(), `refused: service "pay" is not set up (there are: none); ask IT, not person`)
	refusal, _ := errors.AsType[*runner.Refusal](err)
	equal(t, refusal.Advice, "ask IT, not person")
}
