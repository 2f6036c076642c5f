package tool

import (
	"context"
	"errors"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/firewall"
	"github.com/tongs/tongs/internal/workspace"
	"github.com/tongs/tongs/mask"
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
