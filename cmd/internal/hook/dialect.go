package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// An event holds what any of the clients sends.
type event struct {
	Name string `json:"hook_event_name"`
	Dir  string `json:"cwd"`

	// Claude Code and Gemini CLI name a tool.
	Input    toolInput       `json:"tool_input"`
	Response json.RawMessage `json:"tool_response"`

	// Cursor has an event for each kind of call.
	Command  string `json:"command"`
	FilePath string `json:"file_path"`
}

// toolInput holds the arguments of the tools for which the hook is installed.
type toolInput struct {
	Command      string `json:"command"`
	FilePath     string `json:"file_path"`
	NotebookPath string `json:"notebook_path"`
	Path         string `json:"path"`
	DirPath      string `json:"dir_path"`
	// Include is the globs of Gemini CLI's read_many_files.
	Include   oneOrMore `json:"include"`
	Content   string    `json:"content"`
	NewString string    `json:"new_string"`
	NewSource string    `json:"new_source"`
	Edits     []struct {
		NewString string `json:"new_string"`
	} `json:"edits"`
}

type oneOrMore []string

func (l *oneOrMore) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		*l = oneOrMore{""}
		return json.Unmarshal(text, &(*l)[0])
	}
	return json.Unmarshal(text, (*[]string)(l))
}

func (e event) call() call {
	in := e.Input
	c := call{dir: e.Dir, subdir: in.DirPath, command: cmp.Or(in.Command, e.Command), written: []string{in.Content, in.NewString, in.NewSource}}
	for _, edit := range in.Edits {
		c.written = append(c.written, edit.NewString)
	}
	c.paths = slices.Concat([]string{in.FilePath, in.NotebookPath, in.Path, in.DirPath, e.FilePath}, in.Include)
	c.paths = slices.DeleteFunc(c.paths, func(path string) bool { return path == "" })
	return c
}

// An answer holds what any of the clients takes. The zero answer has no opinion, which
// leaves the client's own permissions in force.
type answer struct {
	Claude *claudeAnswer `json:"hookSpecificOutput,omitempty"`

	Decision string `json:"decision,omitempty"`
	Reason   string `json:"reason,omitempty"`

	Permission   string `json:"permission,omitempty"`
	UserMessage  string `json:"user_message,omitempty"`
	AgentMessage string `json:"agent_message,omitempty"`
}

type claudeAnswer struct {
	Event    string          `json:"hookEventName"`
	Decision string          `json:"permissionDecision,omitempty"`
	Reason   string          `json:"permissionDecisionReason,omitempty"`
	Output   json.RawMessage `json:"updatedToolOutput,omitempty"`
}

var dialects = map[string]func(context.Context, *guard, event) answer{"claude": claude, "cursor": cursor, "gemini": gemini}

func claude(ctx context.Context, g *guard, e event) answer {
	switch e.Name {
	case "PreToolUse":
		if reason := g.refusal(ctx, e.call()); reason != "" {
			return answer{Claude: &claudeAnswer{Event: e.Name, Decision: "deny", Reason: reason}}
		}
	case "PostToolUse": // output of another shape than the tool's own would be ignored
		hide := func(text string) string { return g.hide(ctx, text) }
		if output, changed := rewrite(e.Response, hide, "stdout", "stderr", "content", "cells"); changed {
			return answer{Claude: &claudeAnswer{Event: e.Name, Output: output}}
		}
	}
	return answer{}
}

// cursor cannot change output. It takes no answer for a failure, and so must be told to allow.
func cursor(ctx context.Context, g *guard, e event) answer {
	if reason := g.refusal(ctx, e.call()); reason != "" {
		return answer{Permission: "deny", UserMessage: reason, AgentMessage: reason}
	}
	return answer{Permission: "allow"}
}

func gemini(ctx context.Context, g *guard, e event) answer {
	switch e.Name {
	case "BeforeTool":
		if reason := g.refusal(ctx, e.call()); reason != "" {
			return answer{Decision: "deny", Reason: reason}
		}
	case "AfterTool": // a denial's reason is the only thing that can stand in for output
		var texts []string
		collect := func(text string) string {
			texts = append(texts, text)
			return text
		}
		rewrite(e.Response, collect, "llmContent")
		text := strings.Join(texts, "\n")
		if shown := g.hide(ctx, text); shown != text {
			return answer{Decision: "deny", Reason: "The tool ran. This is its output, less the secrets that Tongs has hidden:\n" + shown}
		}
	}
	return answer{}
}

// media are the keys of images and documents, which are not text.
var media = []string{"base64", "inlineData"}

// rewrite passes through change each string that lies under one of the keys, or that is
// the whole document. All else stays as it is.
func rewrite(document []byte, change func(string) string, keys ...string) (_ []byte, changed bool) {
	root, err := hujson.Parse(document)
	if err != nil {
		return nil, false // there is none
	}
	var visit func(v *hujson.Value, isText bool)
	visit = func(v *hujson.Value, isText bool) {
		switch value := v.Value.(type) {
		case hujson.Literal:
			if !isText || value.Kind() != '"' {
				return
			}
			text := value.String()
			if shown := change(text); shown != text {
				v.Value, changed = hujson.String(shown), true
			}
		case *hujson.Array:
			for i := range value.Elements {
				visit(&value.Elements[i], isText)
			}
		case *hujson.Object:
			for i, m := range value.Members {
				if key := m.Name.Value.(hujson.Literal).String(); !slices.Contains(media, key) {
					visit(&value.Members[i].Value, isText || slices.Contains(keys, key))
				}
			}
		}
	}
	visit(&root, root.Value.Kind() != '{')
	return root.Pack(), changed
}
