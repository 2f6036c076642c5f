package tool

import (
	"cmp"
	"context"
	"errors"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/firewall"
	"github.com/tongs/tongs/internal/workspace"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver/internal/filesearch"
	"github.com/tongs/tongs/runner"
)

type readFileArgs struct {
	Path   string `json:"path" jsonschema:"a file in the workspace"`
	Offset int    `json:"offset,omitempty" jsonschema:"the first line, counted from 1"`
	Column int    `json:"column,omitempty" jsonschema:"the first character of that line; only to go on from next_column"`
	Limit  int    `json:"limit,omitempty" jsonschema:"the most lines to return"`
}

func (v *version) readFile() Tool {
	const about = "Read a text file with its secrets hidden and its line numbers kept. A file that is nothing but " +
		"secret, such as .env, is blocked. If truncated, go on with next_offset as offset and next_column as column."
	return newTool("read_file", about, looksAround("Read a file"), func(ctx context.Context, args readFileArgs) (runner.Op[firewall.Page], error) {
		return local(args.Path, flow.Reads, func(ctx context.Context, call *runner.Call) (firewall.Page, error) {
			page, err := v.Firewall.Read(ctx, firewall.Request{Path: args.Path, Offset: args.Offset, Column: args.Column, Limit: args.Limit})
			if page.Redactions > 0 {
				call.Hid(mask.Report{"read_file": page.Redactions})
			}
			return page, err
		}), mustNotBeBlocked(ctx, v.Firewall, args.Path)
	})
}

func looksAround(title string) *Annotations {
	return &Annotations{Title: title, ReadOnlyHint: true, OpenWorldHint: new(false)}
}

// workspace fails if name is not in it.
func (v *version) workspace(name string) (workspace.Workspace, error) {
	ws, err := workspace.New(v.Workspace, v.Private...)
	if err == nil {
		_, err = ws.Resolve(name)
	}
	return ws, err
}

// mustNotBeBlocked returns the firewall's refusal of a file that it blocks. Only a
// read tells, as the file may be missing or harmless, but few names need one.
func mustNotBeBlocked(ctx context.Context, f firewall.Firewall, path string) error {
	if f == nil || path == "" || !f.Blocks(path) {
		return nil
	}
	if _, err := f.Read(ctx, firewall.Request{Path: path, Limit: 1}); errors.Is(err, firewall.ErrBlocked) {
		return err
	}
	return ctx.Err()
}

type listFilesArgs struct {
	Path string `json:"path,omitempty" jsonschema:"a folder in the workspace; its top by default"`
}

type globArgs struct {
	Pattern string `json:"pattern" jsonschema:"such as **/*.go; * stays within a folder, and ** crosses folders"`
}

type grepArgs struct {
	Pattern string `json:"pattern" jsonschema:"a regular expression in RE2 syntax; start it with (?i) to ignore case"`
	Path    string `json:"path,omitempty" jsonschema:"a folder or file in the workspace; all of it by default"`
}

// searcher fails if name is not in the workspace.
func (v *version) searcher(name string) (filesearch.Searcher, error) {
	ws, err := v.workspace(name)
	return filesearch.Searcher{Workspace: ws, Firewall: v.Firewall, Sanitizer: v.Runner.Sanitizer(), Room: v.MaxOutput}, err
}

func (v *version) listFiles() Tool {
	const about = "List what is in one folder of the workspace. A folder's path ends with a slash."
	return newTool("list_files", about, looksAround("List a folder"), func(_ context.Context, args listFilesArgs) (runner.Op[filesearch.Listing], error) {
		searcher, err := v.searcher(args.Path)
		return local(cmp.Or(args.Path, "."), flow.Reads, func(context.Context, *runner.Call) (filesearch.Listing, error) {
			return searcher.List(args.Path)
		}), err
	})
}

func (v *version) glob() Tool {
	const about = "Find files by their paths in the workspace. Those that git ignores are left out, unless the " +
		"pattern starts with an ignored folder. If truncated, narrow the pattern."
	return newTool("glob", about, looksAround("Find files"), func(_ context.Context, args globArgs) (runner.Op[filesearch.Listing], error) {
		var glob filesearch.Glob
		searcher, err := v.searcher(".")
		if err == nil {
			glob, err = searcher.ParseGlob(args.Pattern)
		}
		return local(args.Pattern, flow.Reads, func(ctx context.Context, _ *runner.Call) (filesearch.Listing, error) {
			return searcher.Glob(ctx, glob)
		}), err
	})
}

func (v *version) grep() Tool {
	const about = "Find the lines that match a pattern, in files as read_file shows them. What git ignores is left " +
		"out, unless path names it. If truncated, narrow the pattern or the path."
	return newTool("grep", about, looksAround("Search in files"), func(_ context.Context, args grepArgs) (runner.Op[filesearch.Matches], error) {
		searcher, outside := v.searcher(args.Path)
		re, err := filesearch.ParseRegexp(args.Pattern)
		return local(cmp.Or(args.Path, "."), flow.Reads, func(ctx context.Context, _ *runner.Call) (filesearch.Matches, error) {
			return searcher.Grep(ctx, re, args.Path)
		}), cmp.Or(outside, err)
	})
}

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
