package mcpserver

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/firewall"
)

var (
	writesFiles = flow.Action{Effect: flow.Local, Files: flow.Writes}
	// writesOrders has no destination, so that no approval covers a second call.
	writesOrders = flow.Action{Effect: flow.Write, Cleared: flow.Tags{flow.All}, Files: flow.Writes}
)

type writeFileArgs struct {
	Path    string `json:"path" jsonschema:"a file in the workspace; missing folders are made"`
	Content string `json:"content"`
}

type editFileArgs struct {
	Path string `json:"path" jsonschema:"a file in the workspace"`
	Old  string `json:"old" jsonschema:"text that stands in the file once, as read_file shows it"`
	New  string `json:"new" jsonschema:"what replaces it"`
}

// A write holds Run to the target that the gate has judged.
type write struct {
	editor firewall.Editor
	target firewall.Target
}

func (w *write) plan(ctx context.Context, cfg *Config, path string) (plan Plan, err error) {
	plan = Plan{Target: path, Action: writesFiles}
	w.editor, _ = cfg.Firewall.(firewall.Editor) // or the tool would be off
	if w.target, err = w.editor.Locate(path); err != nil {
		return plan, err
	}
	if plan.Target = w.target.Path; w.target.Obeyed {
		plan.Action = writesOrders
	}
	return plan, mustNotBeBlocked(ctx, w.editor, path)
}

func writeFileTool(cfg *Config) Tool[writeFileArgs, firewall.Change] {
	var w write
	return Tool[writeFileArgs, firewall.Change]{
		Name:        "write_file",
		Description: "Create a text file, or replace all of one. For a file that holds hidden values, use edit_file.",
		Annotations: &mcp.ToolAnnotations{Title: "Write a file", DestructiveHint: new(true), IdempotentHint: true, OpenWorldHint: new(false)},
		Plan:        func(ctx context.Context, args writeFileArgs) (Plan, error) { return w.plan(ctx, cfg, args.Path) },
		Run: func(ctx context.Context, args writeFileArgs) (firewall.Change, error) {
			return w.editor.Write(ctx, w.target, args.Content)
		},
	}
}

func editFileTool(cfg *Config) Tool[editFileArgs, firewall.Change] {
	var w write
	return Tool[editFileArgs, firewall.Change]{
		Name: "edit_file",
		Description: "Replace one piece of a text file. Keep each [hidden:...] marker of old in new: " +
			"the real value stays in the file.",
		Annotations: &mcp.ToolAnnotations{Title: "Edit a file", DestructiveHint: new(true), OpenWorldHint: new(false)},
		Plan:        func(ctx context.Context, args editFileArgs) (Plan, error) { return w.plan(ctx, cfg, args.Path) },
		Run: func(ctx context.Context, args editFileArgs) (firewall.Change, error) {
			return w.editor.Edit(ctx, w.target, args.Old, args.New)
		},
	}
}
