package gate_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/internal/test/proptest"
)

func TestAddingATagNeverLoosensAVerdict(t *testing.T) {
	tags := rapid.SliceOf(rapid.SampledFrom([]flow.Tag{"service:a", "service:b", "db:a", "web:a", "web:*", flow.Workspace}))
	label := rapid.Custom(func(t *rapid.T) flow.Label {
		return flow.Label{Sources: tags.Draw(t, "sources"), Private: tags.Draw(t, "private")}
	})
	effects := rapid.SampledFrom([]flow.Effect{flow.Local, flow.Read, flow.Write, flow.Critical, 0, 9})
	proptest.Check(t, func(t *rapid.T) {
		q := gate.Query{Label: label.Draw(t, "held")}
		q.Action = flow.Action{Effect: effects.Draw(t, "effect"), Accepts: tags.Draw(t, "accepts"), Cleared: tags.Draw(t, "cleared")}
		before := must(gate.Rules{}.Decide(t.Context(), q))
		q.Label = q.Label.Join(label.Draw(t, "more"))
		if after := must(gate.Rules{}.Decide(t.Context(), q)); before.Decision != gate.Allow && after.Decision == gate.Allow {
			t.Errorf("%+v became %+v", before, after)
		}
		if effect := q.Action.Effect; (effect == 0 || effect == 9) && before.Decision == gate.Allow {
			t.Error("an unknown effect was allowed")
		}
	})
}

type always gate.Decision

func (d always) Decide(context.Context, gate.Query) (gate.Verdict, error) {
	return gate.Verdict{Decision: gate.Decision(d), Rule: "always"}, nil
}

func remote(t *testing.T, handler http.Handler) gate.Remote {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return gate.Remote{URL: server.URL}
}

func TestTheStricterVerdictWins(t *testing.T) {
	for second, want := range map[gate.Decision]string{
		gate.Allow: "allow policy, ask critical",
		gate.Ask:   "ask remote:always, ask critical, remote:always",
		gate.Deny:  "deny remote:always, deny remote:always",
	} {
		both := gate.Strictest(gate.Rules{}, remote(t, gate.Handler(always(second))))
		read := must(both.Decide(t.Context(), gate.Query{Call: get("a")}))
		critical := must(both.Decide(t.Context(), gate.Query{Call: call(flow.Critical, "a", "")}))
		if got := fmt.Sprintf("%s %s, %s %s", read.Decision, read.Rule, critical.Decision, critical.Rule); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// wary asks about the calls that mention a deployment.
type wary struct{}

func (wary) Decide(_ context.Context, q gate.Query) (gate.Verdict, error) {
	if strings.Contains(q.Arguments, "deploy") {
		return gate.Verdict{Decision: gate.Ask, Rule: "wary", Reason: "a deployment"}, nil
	}
	return gate.Verdict{Decision: gate.Allow}, nil
}

func TestATaskWaivesOnlyTheRulesThatWereShown(t *testing.T) {
	a := newAgent(t, gate.Memory(), gate.Options{Gate: gate.Strictest(gate.Rules{}, wary{}), UntrustedStart: true})
	a.approve(post("a", "label"), gate.Task)
	check(a.Answer(t.Context(), a.stopped(post("a", "deploy 1"), "a deployment; it may be driven by"), gate.Task))
	a.runs("approved-for-task", post("a", "deploy 2"))
}

func TestAnythingButAVerdictDenies(t *testing.T) {
	const allow = `{"verdict": "allow"}`
	says := func(status int, body string) gate.Gate {
		return remote(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if req.URL.Path == "/elsewhere" {
				fmt.Fprint(w, allow)
				return
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}))
	}
	hangs := remote(t, http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		<-req.Context().Done()
	}))
	hangs.Timeout = 20 * time.Millisecond
	newAgent(t, gate.Memory(), gate.Options{Gate: says(200, allow)}).runs("remote:unnamed", get("a"))
	for _, g := range []gate.Gate{
		hangs, always(""), remote(t, gate.Handler(always("yes"))),
		says(500, allow), says(202, allow), says(307, allow), says(200, ""), says(200, "{}"), says(200, "null"),
		says(200, `{"verdict": "ALLOW"}`), says(200, allow+"x"), says(200, strings.Repeat(" ", 1<<20)+allow),
	} {
		newAgent(t, gate.Memory(), gate.Options{Gate: g}).stopped(get("a"), "cannot decide")
	}
}

func TestHandlerRefusesWhatIsNoQuery(t *testing.T) {
	for request, want := range map[string]int{
		`POST {"version": 1, "action": {"effect": "read"}}`: 200, `GET `: 405, `POST {"version": 2}`: 400, `POST {}`: 400,
		`POST {"version": 1, "action": {"effect": "harmless"}}`: 400,
	} {
		method, body, _ := strings.Cut(request, " ")
		w := httptest.NewRecorder()
		gate.Handler(gate.Rules{}).ServeHTTP(w, httptest.NewRequest(method, "/", strings.NewReader(body)))
		if w.Code != want {
			t.Errorf("%s: got %d, want %d", request, w.Code, want)
		}
	}
}
