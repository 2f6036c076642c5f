package flow_test

import (
	"fmt"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/internal/test/proptest"
)

func TestJoinIsALattice(t *testing.T) {
	tags := rapid.SliceOf(rapid.SampledFrom([]flow.Tag{"service:a", "service:b", "db:a", "web:a", flow.Commands, flow.Workspace}))
	label := rapid.Custom(func(t *rapid.T) flow.Label {
		return flow.Label{Sources: tags.Draw(t, "sources"), Private: tags.Draw(t, "private")}
	})
	proptest.Check(t, func(t *rapid.T) {
		a, b, c := label.Draw(t, "a"), label.Draw(t, "b"), label.Draw(t, "c")
		before, ab := fmt.Sprint(a, b), a.Join(b)
		for law, holds := range map[string]bool{
			"commutative":  reflect.DeepEqual(ab, b.Join(a)),
			"associative":  reflect.DeepEqual(ab.Join(c), a.Join(b.Join(c))),
			"idempotent":   reflect.DeepEqual(ab.Join(ab), ab),
			"clean is nil": reflect.DeepEqual(ab.Join(flow.Label{}), ab),
			"upper bound":  a.Within(ab) && b.Within(ab),
			"least":        (a.Within(c) && b.Within(c)) == ab.Within(c),
			"pure":         fmt.Sprint(a, b) == before,
		} {
			if !holds {
				t.Errorf("not %s", law)
			}
		}
	})
}

func TestTagsAsTyped(t *testing.T) {
	for typed, want := range map[string]flow.Tag{
		" Workspace ": flow.Workspace, "SERVICE:GitHub": "service:GitHub", "web:Docs.Example.com.": "web:docs.example.com",
		"*": flow.All, "db:*": "db:*", "web:*.example.com": "web:*.example.com",
		"": "", "github": "", "service:": "", "services:a": "", "web:*example.com": "", "web:a b": "", "*:a": "",
	} {
		if got, err := flow.ParseTag(typed); (err != nil) != (want == "") || got != want {
			t.Errorf("%q: got %q, %v; want %q", typed, got, err, want)
		}
	}
}

func TestMatch(t *testing.T) {
	set := flow.Tags{"db:*", "web:*.example.com", "service:a"}
	for tag, want := range map[flow.Tag]bool{
		"db:app": true, "web:a.b.example.com": true, "service:a": true,
		"service:ab": false, "web:example.com": false, "web:badexample.com": false, "web:*": false, flow.Workspace: false,
	} {
		if set.Match(tag) != want {
			t.Errorf("%s: want %v", tag, want)
		}
	}
}

func ExamplePolicy_Action() {
	tracker := flow.Policy{Accepts: flow.Tags{flow.Service("tracker")}}
	a := tracker.Action(flow.Write, flow.Service("tracker"))
	fmt.Println("accepts", a.Accepts, "and is cleared for", a.Cleared)
	// Output: accepts [service:tracker] and is cleared for [service:tracker workspace]
}
