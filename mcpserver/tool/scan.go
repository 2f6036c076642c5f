package tool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sync/atomic"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/internal/ignorerules"
	"github.com/tongs/tongs/internal/jsonmap"
	"github.com/tongs/tongs/internal/workspace"
	"github.com/tongs/tongs/mask/detect"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/scanner"
	"github.com/tongs/tongs/scanner/report"
)

type scanArgs struct {
	Path        string          `json:"path,omitempty" jsonschema:"a folder or file in the workspace; all of it by default"`
	MinSeverity detect.Severity `json:"min_severity,omitempty" jsonschema:"low (the default), medium, high or critical"`
	IgnoreRules ignoreRules     `json:"ignore_rules,omitzero" jsonschema:"true to add the ignore rules that keep agent clients out of the files found; or a list of rule ids to leave out"`
}

// ignoreRules takes both readings of its name.
type ignoreRules struct {
	recommend bool
	ids       []string
}

func (r *ignoreRules) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, &r.ids)
	}
	return json.Unmarshal(data, &r.recommend)
}

func (v *version) scan() Tool {
	const about = "Find the secrets in a folder or file. It tells where they are, never what they are. " +
		"If truncated, the scan stopped early: narrow the path, or raise min_severity."
	return newTool("scan", about, looksAround("Scan for secrets"), func(_ context.Context, args scanArgs) (runner.Op[report.Result], error) {
		ws, err := v.workspace(args.Path)
		return local(cmp.Or(args.Path, "."), flow.Reads, func(ctx context.Context, _ *runner.Call) (report.Result, error) {
			return v.runScan(ctx, ws, args)
		}), err
	})
}

func (v *version) runScan(ctx context.Context, ws workspace.Workspace, args scanArgs) (none report.Result, _ error) {
	tree, root, err := ws.Tree(args.Path)
	if err != nil {
		return none, err
	}
	defer tree.Close() //nolint:errcheck // it was only read
	info, err := tree.Stat(root)
	if errors.Is(err, fs.ErrNotExist) {
		return none, fmt.Errorf("%q: %w", args.Path, fs.ErrNotExist)
	}
	if err != nil {
		return none, err
	}
	kept := collector{args: args, folder: root, room: v.MaxOutput}
	if !info.IsDir() {
		kept.folder = path.Dir(root)
	}
	summary, err := v.Scanner.Scan(ctx, &reportingTree{Tree: tree, ctx: ctx}, root, kept.add)
	result := report.NewResult(kept.findings, summary)
	result.Truncated, result.IgnoreRules = kept.room < 0, ignorerules.For(kept.paths)
	return result, err
}

// A collector keeps the findings that were asked for, while there is room.
type collector struct {
	args   scanArgs
	folder string // which the findings' paths are relative to
	room   int    // in bytes of JSON

	findings []scanner.Finding
	paths    []string // for ignore rules, which clients read at the top of the workspace
}

func (c *collector) add(f scanner.Finding) bool {
	if f.Severity < c.args.MinSeverity || slices.Contains(c.args.IgnoreRules.ids, f.Rule) {
		return true
	}
	encoded, _ := jsonmap.Encode(f) // it is only texts and numbers
	c.room -= len(encoded) + len(",")
	file := path.Join(c.folder, f.Path)
	needsRule := c.args.IgnoreRules.recommend && !slices.Contains(c.paths, file)
	if needsRule {
		const clients, syntax = 5, 8
		c.room -= clients * (len(file) + syntax)
	}
	if c.room < 0 {
		return false
	}
	if c.findings = append(c.findings, f); needsRule {
		c.paths = append(c.paths, file)
	}
	return true
}

// A reportingTree tells the progress of anyone's scanner by what it opens.
type reportingTree struct {
	*workspace.Tree
	ctx    context.Context
	opened atomic.Int64
}

func (t *reportingTree) Open(name string) (fs.File, error) {
	f, err := t.Tree.Open(name)
	if err == nil {
		runner.Progress(t.ctx, fmt.Sprint("files opened: ", t.opened.Add(1)))
	}
	return f, err
}
