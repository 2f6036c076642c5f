package tool

import (
	"cmp"
	"context"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/mcpserver/internal/filesearch"
	"github.com/tongs/tongs/runner"
)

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
