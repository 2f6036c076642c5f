package mcpserver

import (
	"cmp"
	"context"
	"regexp"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/internal/workspace"
	"github.com/tongs/tongs/mcpserver/internal/filesearch"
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
func (s *Server) searcher(cfg *Config, name string) (filesearch.Searcher, error) {
	ws, err := workspace.New(cfg.Workspace, cfg.Private...)
	if err == nil {
		_, err = ws.Resolve(name)
	}
	return filesearch.Searcher{Workspace: ws, Firewall: cfg.Firewall, Sanitizer: s.sanitizer, Room: cfg.maxOutput()}, err
}

func (s *Server) listFilesTool(cfg *Config) Tool[listFilesArgs, filesearch.Listing] {
	var searcher filesearch.Searcher
	return Tool[listFilesArgs, filesearch.Listing]{
		Name:        "list_files",
		Description: "List what is in one folder of the workspace. A folder's path ends with a slash.",
		Annotations: &mcp.ToolAnnotations{Title: "List a folder", ReadOnlyHint: true, OpenWorldHint: new(false)},
		Plan: func(_ context.Context, args listFilesArgs) (_ Plan, err error) {
			searcher, err = s.searcher(cfg, args.Path)
			return Plan{Target: cmp.Or(args.Path, "."), Action: readsFiles}, err
		},
		Run: func(_ context.Context, args listFilesArgs) (filesearch.Listing, error) {
			return searcher.List(args.Path)
		},
	}
}

func (s *Server) globTool(cfg *Config) Tool[globArgs, filesearch.Listing] {
	var searcher filesearch.Searcher
	var glob filesearch.Glob
	return Tool[globArgs, filesearch.Listing]{
		Name: "glob",
		Description: "Find files by their paths in the workspace. Those that git ignores are left out, unless the " +
			"pattern starts with an ignored folder. If truncated, narrow the pattern.",
		Annotations: &mcp.ToolAnnotations{Title: "Find files", ReadOnlyHint: true, OpenWorldHint: new(false)},
		Plan: func(_ context.Context, args globArgs) (_ Plan, err error) {
			if searcher, err = s.searcher(cfg, "."); err == nil {
				glob, err = searcher.ParseGlob(args.Pattern)
			}
			return Plan{Target: args.Pattern, Action: readsFiles}, err
		},
		Run: func(ctx context.Context, _ globArgs) (filesearch.Listing, error) { return searcher.Glob(ctx, glob) },
	}
}

func (s *Server) grepTool(cfg *Config) Tool[grepArgs, filesearch.Matches] {
	var searcher filesearch.Searcher
	var re *regexp.Regexp
	return Tool[grepArgs, filesearch.Matches]{
		Name: "grep",
		Description: "Find the lines that match a pattern, in files as read_file shows them. What git ignores is left " +
			"out, unless path names it. If truncated, narrow the pattern or the path.",
		Annotations: &mcp.ToolAnnotations{Title: "Search in files", ReadOnlyHint: true, OpenWorldHint: new(false)},
		Plan: func(_ context.Context, args grepArgs) (_ Plan, err error) {
			if searcher, err = s.searcher(cfg, args.Path); err == nil {
				re, err = filesearch.ParseRegexp(args.Pattern)
			}
			return Plan{Target: cmp.Or(args.Path, "."), Action: readsFiles}, err
		},
		Run: func(ctx context.Context, args grepArgs) (filesearch.Matches, error) {
			return searcher.Grep(ctx, re, args.Path)
		},
	}
}
