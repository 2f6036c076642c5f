package tool

import (
	"context"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/firewall"
	"github.com/tongs/tongs/runner"
)

// writesOrders has no destination, so that no approval covers a second call.
var writesOrders = flow.Action{Effect: flow.Write, Cleared: flow.Tags{flow.All}, Files: flow.Writes}

type writeFileArgs struct {
	Path    string `json:"path" jsonschema:"a file in the workspace; missing folders are made"`
	Content string `json:"content"`
}

type editFileArgs struct {
	Path string `json:"path" jsonschema:"a file in the workspace"`
	Old  string `json:"old" jsonschema:"text that stands in the file once, as read_file shows it"`
	New  string `json:"new" jsonschema:"what replaces it"`
}

// prepareChange holds change to the target that the gate judges.
func (v *version) prepareChange(ctx context.Context, path string, change func(context.Context, firewall.Editor, firewall.Target) (firewall.Change, error)) (runner.Op[firewall.Change], error) {
	editor := v.Firewall.(firewall.Editor) // or the tool would be off
	target, err := editor.Locate(path)
	op := local(path, flow.Writes, func(ctx context.Context, _ *runner.Call) (firewall.Change, error) { return change(ctx, editor, target) })
	if err != nil {
		return op, err
	}
	if op.Target = target.Path; target.Obeyed {
		op.Action = writesOrders
	}
	return op, mustNotBeBlocked(ctx, editor, path)
}

func (v *version) writeFile() Tool {
	const about = "Create a text file, or replace all of one. For a file that holds hidden values, use edit_file."
	hints := &Annotations{Title: "Write a file", DestructiveHint: new(true), IdempotentHint: true, OpenWorldHint: new(false)}
	return newTool("write_file", about, hints, func(ctx context.Context, args writeFileArgs) (runner.Op[firewall.Change], error) {
		return v.prepareChange(ctx, args.Path, func(ctx context.Context, e firewall.Editor, t firewall.Target) (firewall.Change, error) {
			return e.Write(ctx, t, args.Content)
		})
	})
}

func (v *version) editFile() Tool {
	const about = "Replace one piece of a text file. Keep each [hidden:...] marker of old in new: the real value stays in the file."
	hints := &Annotations{Title: "Edit a file", DestructiveHint: new(true), OpenWorldHint: new(false)}
	return newTool("edit_file", about, hints, func(ctx context.Context, args editFileArgs) (runner.Op[firewall.Change], error) {
		return v.prepareChange(ctx, args.Path, func(ctx context.Context, e firewall.Editor, t firewall.Target) (firewall.Change, error) {
			return e.Edit(ctx, t, args.Old, args.New)
		})
	})
}
