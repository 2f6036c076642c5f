// Package clients registers Tongs in the files of agent clients, takes it out
// again, and tells whether a registration is still sound.
package clients

import (
	"fmt"
	"path/filepath"
	"strings"
)

// serverName is what a client knows Tongs by.
const serverName = "tongs"

// A Place is where clients keep their files. Both folders are absolute.
type Place struct {
	Workspace string
	// Home is the user's home folder, not Tongs'.
	Home string
}

// path finds a slash-separated name, which is in the workspace unless it starts with ~/.
func (p Place) path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(p.Home, filepath.FromSlash(rest))
	}
	return filepath.Join(p.Workspace, filepath.FromSlash(name))
}

func inHome(name string) bool { return strings.HasPrefix(name, "~/") }

// A Client is a program that runs an agent.
type Client struct {
	// Name is the argument of `tongs init`.
	Name  string
	Title string
	// Next is what a person must still do in the client.
	Next string

	// servers is the file that lists MCP servers, in the table named serversKey.
	servers, serversKey string
	// typed is true if an entry names its transport.
	typed bool
	// variable spells a variable of the client's own environment. Codex takes a list instead.
	variable string
	// comments is true if its JSON may have comments and trailing commas.
	comments bool
	// rules is the file that keeps it out of files, if it has one.
	rules string
	hooks hooks
}

// hooks says where and how a client is told to run `tongs hook`.
type hooks struct {
	file   string
	events []event
	// timeout is in the client's own unit.
	timeout int
	// flat is true if an event lists commands, not groups of them.
	flat bool
}

// An event is a moment at which a hook runs, for the tools that matcher names.
type event struct{ name, matcher string }

var all = []Client{
	{
		Name: "claude", Title: "Claude Code", Next: "Start Claude Code here, and approve the server tongs when it asks.",
		servers: ".mcp.json", serversKey: "mcpServers", typed: true, variable: "${%s:-}", rules: ".claude/settings.json",
		hooks: hooks{file: ".claude/settings.json", timeout: 30, events: []event{
			{"PreToolUse", "Bash|PowerShell|Monitor|Read|Grep|Glob|Edit|MultiEdit|Write|NotebookEdit"},
			{"PostToolUse", "Bash|PowerShell|Read|Grep"},
		}},
	},
	{
		Name: "cursor", Title: "Cursor", Next: "Open this folder in Cursor, and switch the server tongs on in its MCP settings.",
		servers: ".cursor/mcp.json", serversKey: "mcpServers", typed: true, variable: "${env:%s}", comments: true, rules: ".cursorignore",
		hooks: hooks{file: ".cursor/hooks.json", timeout: 30, flat: true, events: []event{
			{name: "beforeReadFile"}, {name: "beforeShellExecution"},
		}},
	},
	{
		Name: "codex", Title: "Codex", Next: "Start Codex here, and trust this folder when it asks.",
		servers: ".codex/config.toml", serversKey: "mcp_servers",
	},
	{
		Name: "gemini", Title: "Gemini CLI", Next: "Start Gemini CLI here, and trust this folder when it asks.",
		servers: ".gemini/settings.json", serversKey: "mcpServers", variable: "${%s:-}", comments: true, rules: ".geminiignore",
		hooks: hooks{file: ".gemini/settings.json", timeout: 30_000, events: []event{
			{"BeforeTool", "^(run_shell_command|read_file|read_many_files|grep_search|glob|list_directory|replace|write_file)$"},
			{"AfterTool", "^(run_shell_command|read_file|read_many_files|grep_search|replace|write_file)$"},
		}},
	},
	{
		Name: "vscode", Title: "VS Code", Next: "Open this folder in VS Code, and trust the server tongs when it asks.",
		servers: ".vscode/mcp.json", serversKey: "servers", typed: true, variable: "${env:%s}", comments: true,
	},
	{
		Name: "windsurf", Title: "Windsurf", Next: "Restart Windsurf. It has one list of servers for all projects, so Tongs works in this folder until you run this in another.",
		servers: "~/.codeium/windsurf/mcp_config.json", serversKey: "mcpServers", variable: "${env:%s}", rules: ".codeiumignore",
	},
	{
		Name: "roo", Title: "Roo", Next: "Open this folder in the editor that runs Roo.",
		servers: ".roo/mcp.json", serversKey: "mcpServers", variable: "${env:%s}", rules: ".rooignore",
	},
}

// Names returns the names that [Named] knows.
func Names() (names []string) {
	for _, c := range all {
		names = append(names, c.Name)
	}
	return names
}

// Named finds a client, in any letter case.
func Named(name string) (Client, error) {
	for _, c := range all {
		if strings.EqualFold(c.Name, name) {
			return c, nil
		}
	}
	return Client{}, fmt.Errorf("choose a client: %s", strings.Join(Names(), ", "))
}

func (c Client) usesTOML() bool { return strings.HasSuffix(c.servers, ".toml") }
