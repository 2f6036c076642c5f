package gate_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
)

func TestARefusalExplainsItselfAndAddsNoLabel(t *testing.T) {
	a := newAgent(t, gate.Files(t.TempDir()), gate.Options{})
	a.runs("policy", get("a"))
	a.stopped(post("b", "1"), "(rule untrusted-source): it may be driven by untrusted text from service:a (brought by api_call a get); "+
		"it may carry off private data from service:a. ", "tongs approve ")
	a.stopped(fetch("example.com"), "private-data", "service:a")
	if got := fmt.Sprint(must(a.Label(t.Context(), a.s))); got != "{[service:a] [service:a]}" {
		t.Errorf("got %s", got)
	}
}

func TestARefusalNamesEveryGround(t *testing.T) {
	a := newAgent(t, gate.Memory(), gate.Options{})
	trusted := get("c")
	trusted.Action.Produces.Sources = nil
	a.runs("policy", fetch("b.example"), get("a"), trusted)
	a.stopped(call(flow.Critical, "a", "delete"), "it is critical", "from web:b.example (brought by web_fetch b.example) and from service:a;",
		"private data from service:c (brought by api_call c get).")
}

func TestUntrustedStarts(t *testing.T) {
	newAgent(t, gate.Memory(), gate.Options{UntrustedStart: true}).stopped(post("a", "1"), "client", "[gate] start")
	a := newAgent(t, gate.Memory(), gate.Options{UntrustedWorkspace: true})
	a.runs("policy", touch(t.TempDir(), flow.Reads))
	a.stopped(post("a", "1"), "from workspace")
}

func TestTheWorkspaceKeepsItsLabel(t *testing.T) {
	home, outer := t.TempDir(), t.TempDir()
	dir, inner, beside := filepath.Join(outer, "a"), filepath.Join(outer, "a", "b"), filepath.Join(outer, "ab")
	check(os.MkdirAll(inner, 0o700))
	check(os.MkdirAll(beside, 0o700))
	restart := func() agent { return newAgent(t, gate.Files(home), gate.Options{}) }
	tainted := func(dir string) bool {
		a := restart()
		a.runs("policy", touch(dir, flow.Reads))
		return len(must(a.Label(t.Context(), a.s)).Sources) > 0
	}

	reader, writer := restart(), restart()
	reader.runs("policy", touch(dir, flow.Reads))
	writer.runs("policy", get("a"), touch(dir, flow.Writes))
	check(reader.Release(t.Context(), reader.s, touch(dir, flow.Reads)))
	reader.stopped(post("b", "1"), "service:a", "the workspace's files")
	check(writer.End(t.Context(), writer.s))
	if !tainted(dir) || !tainted(inner) || !tainted(outer) || tainted(beside) {
		t.Error("the label must hold in the folder, inside it and around it, and nowhere else")
	}
	push := post("b", "push")
	push.Action.Files, push.Workspace = flow.Runs, dir
	restart().stopped(push, "untrusted text from service:a", "private data from service:a")

	for _, other := range []string{inner, outer} {
		if left := must(writer.ClearWorkspace(t.Context(), other)); len(left) != 1 || !tainted(other) {
			t.Errorf("clearing %s cleared another workspace, or did not name it: %q", other, left)
		}
	}
	if must(writer.ClearWorkspace(t.Context(), dir)); tainted(dir) {
		t.Error("the label was not cleared")
	}
}

func TestALabelFollowsAMovedFolder(t *testing.T) {
	a, top := newAgent(t, gate.Files(t.TempDir()), gate.Options{}), t.TempDir()
	in := func(name string) string { return filepath.Join(top, name) }
	tainted := func(name string) bool { return len(must(a.Workspace(t.Context(), in(name))).Label().Sources) > 0 }
	check(errors.Join(os.MkdirAll(in("old/work/sub"), 0o700), os.Mkdir(in("old/beside"), 0o700)))
	a.runs("policy", get("a"), touch(in("old/work"), flow.Writes))
	check(errors.Join(os.Rename(in("old"), in("new")), os.MkdirAll(in("old/work"), 0o700)))
	if !tainted("new") || !tainted("new/work") || !tainted("new/work/sub") || tainted("new/beside") {
		t.Error("the label must hold in the moved folder, inside it and around it, and nowhere else")
	}
	if must(a.ClearWorkspace(t.Context(), in("old/work"))); tainted("old/work") || !tainted("new/work") {
		t.Error("clearing the folder that took its name must clear only that")
	}
	if must(a.ClearWorkspace(t.Context(), in("new/work"))); tainted("new/work") {
		t.Error("the label was not cleared")
	}
	a.runs("policy", touch(in("old/work"), flow.Writes))
	check(errors.Join(os.Remove(in("old/work")), os.Mkdir(in("old/work"), 0o700)))
	must(a.ClearWorkspace(t.Context(), in("old/work")))
	if must(a.ClearWorkspace(t.Context(), top)); tainted(".") {
		t.Error("the label of a deleted folder cannot be cleared")
	}
}

func TestNoLabelIsLostBetweenKeepers(t *testing.T) {
	dir, s := t.TempDir(), gate.NewSession()
	var calls sync.WaitGroup
	for i := range 16 {
		calls.Go(func() { must(newAgent(t, gate.Files(dir), gate.Options{}).Admit(t.Context(), s, get(fmt.Sprint(i)))) })
	}
	calls.Wait()
	if got := must(newAgent(t, gate.Files(dir), gate.Options{}).Label(t.Context(), s)); len(got.Sources) != 16 {
		t.Errorf("got %v", got)
	}
}

func TestALabelStaysSmall(t *testing.T) {
	a := newAgent(t, gate.Memory(), gate.Options{})
	for i := range 200 {
		a.runs("policy", fetch(fmt.Sprint(i, ".example.com")))
	}
	if got := must(a.Label(t.Context(), a.s)).Sources; len(got) != 129 {
		t.Errorf("got %d tags", len(got))
	}
	docs := post("a", "1")
	docs.Action.Accepts = flow.Tags{"web:*.example.com"}
	a.stopped(docs, "web:*")
}

func TestABrokenStoreDenies(t *testing.T) {
	for want, damage := range map[string]func(record string) error{
		"damaged":     func(record string) error { return os.WriteFile(record, nil, 0o600) },
		"newer Tongs": func(record string) error { return os.WriteFile(record, []byte(`{"version": 2, "record": 1}`), 0o600) },
		"is gone":     os.Remove,
	} {
		dir := t.TempDir()
		a := newAgent(t, gate.Files(dir), gate.Options{})
		a.runs("policy", get("a"))
		check(damage(must(filepath.Glob(filepath.Join(dir, "sessions", "*")))[0]))
		a.stopped(get("a"), "cannot decide", want)
	}
}

func TestAuditModeOnlyGivesVerdicts(t *testing.T) {
	a := newAgent(t, gate.Memory(), gate.Options{Mode: gate.Audit})
	a.runs("policy", get("a"))
	a.runs("untrusted-source", post("b", "1"))
	if got := must(a.Label(t.Context(), a.s)); len(got.Sources) != 2 || len(must(a.Requests(t.Context()))) != 0 {
		t.Errorf("got the label %v, or a request", got)
	}
}

func TestNoSecretIsStored(t *testing.T) {
	secret, sanitizer, dir := testsecret.New("gate"), mask.New(), t.TempDir()
	check(sanitizer.Learn("key", secret))
	a := agent{must(gate.New(sanitizer, gate.Files(dir), gate.Options{})), t, gate.NewSession()}
	a.runs("policy", post("a", secret))
	a.stopped(post("a", secret), "[hidden:key]", "hidden here, which would be sent")
	records := must(filepath.Glob(filepath.Join(dir, "*", "*")))
	for _, record := range records {
		if text := string(must(os.ReadFile(record))); strings.Contains(text, secret) || !strings.Contains(text, "[hidden:key]") {
			t.Error(text)
		}
	}
	check(a.End(t.Context(), a.s))
	if left := must(filepath.Glob(filepath.Join(dir, "*", "*"))); len(records) != 2 || len(left) != 1 || strings.Contains(string(must(os.ReadFile(left[0]))), `"arguments"`) {
		t.Errorf("of %q, %q are left", records, left)
	}
}
