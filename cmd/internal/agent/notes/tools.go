package notes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver/tool"
	"github.com/tongs/tongs/runner"
)

// unknown is the label of a note that was written while the gate was off.
var unknown = flow.Label{Sources: flow.Tags{flow.Tool("save_note")}, Private: flow.Tags{flow.Tool("save_note")}}

type (
	saveArgs struct {
		Title string `json:"title" jsonschema:"one short line"`
		Text  string `json:"text"`
	}
	listArgs struct {
		All bool `json:"all,omitempty" jsonschema:"also the withheld notes; the gate then treats you as if you had read what they were written from"`
	}
	byID struct {
		ID string `json:"id" jsonschema:"from list_notes"`
	}
	entry struct {
		ID      string `json:"id"`
		Written string `json:"written"`
		Title   string `json:"title"`
		Text    string `json:"text,omitempty"`
	}
	listing struct {
		Notes    []entry `json:"notes"`
		Withheld int     `json:"withheld,omitempty" jsonschema:"how many were written from data that this conversation has not read"`
		Problem  string  `json:"problem,omitempty"`
	}
)

type tools struct {
	store Store
	set   *tool.Set
}

// Offer adds the tools for the notes in s to a set.
func (s Store) Offer(set *tool.Set) error {
	t := tools{s, set}
	reads := &tool.Annotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	return errors.Join(
		set.Add(tool.Typed[saveArgs, byID]{
			Name: "save_note", Description: "Keep a note for later conversations. To change one, save it anew and delete the old one.",
			Annotations: &tool.Annotations{DestructiveHint: new(false), OpenWorldHint: new(false)},
			Plan:        planSave, Run: t.save,
		}.Tool()),
		set.Add(tool.Typed[listArgs, listing]{
			Name: "list_notes", Description: "List the titles of the notes from earlier conversations. If some are withheld and you need them, set all.",
			Annotations: reads, Plan: t.planList, Run: t.list,
		}.Tool()),
		set.Add(tool.Typed[byID, entry]{
			Name: "read_note", Description: "Read a note.", Annotations: reads, Plan: t.planRead, Run: t.read,
		}.Tool()),
		set.Add(tool.Typed[byID, byID]{
			Name: "delete_note", Description: "Delete a note.",
			Annotations: &tool.Annotations{DestructiveHint: new(true), OpenWorldHint: new(false)},
			Plan:        func(_ context.Context, args byID) (runner.Plan, error) { return local(args.ID, flow.Label{}), nil },
			Run:         func(_ context.Context, args byID) (byID, error) { return args, s.Remove(args.ID) },
		}.Tool()),
	)
}

func local(target string, produces flow.Label) runner.Plan {
	return runner.Plan{Target: target, Action: flow.Action{Effect: flow.Local, Produces: produces}}
}

// held returns the label of the session that is calling, if the gate follows it.
func (t tools) held(ctx context.Context) (_ flow.Label, followed bool, _ error) {
	keeper := t.set.Config().Gate
	if keeper.Mode() == gate.Off {
		return unknown, false, nil
	}
	label, err := keeper.Label(ctx, &gate.Session{ID: runner.CallerOf(ctx).Session})
	return label, true, err
}

func planSave(_ context.Context, args saveArgs) (_ runner.Plan, err error) {
	switch {
	case strings.TrimSpace(args.Title) == "" || len(args.Title) > maxTitle:
		err = fmt.Errorf("a title has 1 to %d bytes", maxTitle)
	case len(args.Text) > maxText:
		err = fmt.Errorf("the text is larger than the limit of %d KiB", maxText>>10)
	}
	return local(args.Title, flow.Label{}), err
}

// save reads the label last, when it covers all that the model can have seen.
func (t tools) save(ctx context.Context, args saveArgs) (saved byID, _ error) {
	label, _, err := t.held(ctx)
	if err != nil {
		return saved, err
	}
	sanitizer := t.set.Config().Runner.Sanitizer()
	title, _ := mask.String(sanitizer, args.Title, mask.Options{})
	text, _ := mask.String(sanitizer, args.Text, mask.Options{})
	saved.ID, err = t.store.add(title, text, label)
	return saved, err
}

func (t tools) planList(_ context.Context, args listArgs) (runner.Plan, error) {
	var label flow.Label
	if args.All {
		all, _ := t.store.All() // list reports it
		for _, n := range all {
			label = label.Join(*n.Label)
		}
	}
	return local("", label), nil
}

// list shows a title only if the session has its label by now, so a note that was
// saved since the plan is withheld. So is a label itself: an attacker names a host.
func (t tools) list(ctx context.Context, _ listArgs) (listing, error) {
	held, followed, err := t.held(ctx)
	if err != nil {
		return listing{}, err
	}
	l := listing{Notes: []entry{}}
	all, err := t.store.All()
	if err != nil {
		l.Problem = err.Error()
	}
	for _, n := range all {
		if followed && !n.Label.Within(held) {
			l.Withheld++
			continue
		}
		l.Notes = append(l.Notes, entry{ID: n.ID, Written: n.Written.Format(time.DateOnly), Title: n.Title})
	}
	return l, nil
}

func (t tools) planRead(_ context.Context, args byID) (runner.Plan, error) {
	n, err := t.store.Get(args.ID)
	if err != nil {
		return local(args.ID, flow.Label{}), err
	}
	return local(args.ID, *n.Label), nil
}

func (t tools) read(_ context.Context, args byID) (entry, error) {
	n, err := t.store.Get(args.ID)
	return entry{n.ID, n.Written.Format(time.DateOnly), n.Title, n.Text}, err
}
