package notes

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/internal/session"
	"github.com/tongs/tongs/lease"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver/tool"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/runner"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestANoteSavedBetweenPlanAndRunIsWithheld(t *testing.T) {
	r, err := runner.New(lease.New(resolver.Mux{}, lease.Options{}), mask.New(), audit.Discard, runner.Config{})
	must(t, err)
	set, err := tool.New(tool.Config{Runner: r}, tool.Options{})
	must(t, err)
	s, keeper, tools := gate.NewSession(), set.Config().Gate, tools{In(t.TempDir()), set}
	ctx := runner.WithCaller(t.Context(), runner.Caller{Session: s.ID})
	add := func(host string) {
		_, err := tools.store.add(host, "", flow.Label{Sources: flow.Tags{flow.Web(host)}})
		must(t, err)
	}
	add("before.example")
	plan, err := tools.planList(ctx, listArgs{All: true})
	must(t, err)
	_, err = keeper.Admit(ctx, s, gate.Call{Tool: "list_notes", Action: plan.Action})
	must(t, err)
	add("after.example")
	if got, err := tools.list(ctx, listArgs{All: true}); err != nil || got.Withheld != 1 || len(got.Notes) != 1 || got.Notes[0].Title != "before.example" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAFileThatCannotBeTrustedIsNotRead(t *testing.T) {
	s := Store(t.TempDir())
	const id = "abcdefghijkl"
	for content, want := range map[string]string{
		`{"version": 1, "label": {}, "title": "words"}` + "\r\n": "",
		`{"version": 2, "label": [], "title": "words"}`:          "needs a newer Tongs",
		`{"version": 1, "title": "words"}`:                       "damaged",
		`words`:                                                  "damaged",
	} {
		must(t, os.WriteFile(filepath.Join(string(s), id+".json"), []byte(content), 0o600))
		all, err := s.All()
		if want == "" && (err != nil || len(all) != 1) || want != "" && (len(all) > 0 || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "words")) {
			t.Errorf("%s: got %v, %v", content, all, err)
		}
		must(t, s.Remove(id))
	}
}

func TestLimits(t *testing.T) {
	for _, args := range []saveArgs{{Title: " "}, {Title: strings.Repeat("a", maxTitle+1)}, {"a", strings.Repeat("a", maxText+1)}} {
		if _, err := planSave(t.Context(), args); err == nil {
			t.Errorf("a title of %d bytes and a text of %d were accepted", len(args.Title), len(args.Text))
		}
	}
	s := Store(t.TempDir())
	for range maxNotes {
		must(t, os.WriteFile(filepath.Join(string(s), session.NewID()+".json"), nil, 0o600))
	}
	if _, err := s.add("a", "", flow.Label{}); err == nil {
		t.Error("there is one note too many")
	}
}
