// Package clients registers Tongs in the files of agent clients, takes it out
// again, and tells whether a registration is still sound.
package clients

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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
	// moreServers are the other files from which it takes servers.
	moreServers []string
	// former is a file of the user's in which Tongs used to be registered, for one workspace.
	former string
	// here spells the folder in which it runs.
	here string
	// strict is true if it gives a server only the variables that are named.
	strict bool
	// signs are the programs, and the files in the project, that show it to be in use.
	signs string
	// transport is an entry's type, if it has one.
	transport string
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
	file string
	// dialect is the argument of `tongs hook`.
	dialect string
	events  []event
	// timeout is in the client's own unit.
	timeout int
	// flat is true if an event lists commands, not groups of them.
	flat bool
	// bare is true if the events are at the top of the file, not under "hooks".
	bare bool
	// lenient is true if the client goes on with a call unless the hook exits with 2.
	lenient bool
}

// keys lead to an event's list.
func (h hooks) keys(ev event) []string {
	if h.bare {
		return []string{ev.name}
	}
	return []string{"hooks", ev.name}
}

// An event is a moment at which a hook runs, for the tools that matcher names.
type event struct{ name, matcher string }

const editorFolder = "${workspaceFolder}"

// claudeHooks are also those of VS Code and Copilot CLI. These have .github/hooks too, but GitHub's
// cloud agent would load that, find no Tongs, and refuse every call.
var claudeHooks = hooks{file: ".claude/settings.json", dialect: "claude", timeout: 30, lenient: true, events: []event{{"SessionStart", "*"}, {"PreToolUse", "*"}, {"PostToolUse", "*"}}}

const cascadeServers = "~/.codeium/windsurf/mcp_config.json"

var all = []Client{
	{
		Name: "claude", Title: "Claude Code", Next: "Start Claude Code here, and approve the server tongs when it asks.",
		servers: ".mcp.json", serversKey: "mcpServers", transport: "stdio", variable: "${%s:-}", rules: ".claude/settings.json",
		here: ".", signs: "claude .claude CLAUDE.md",
		moreServers: []string{"~/.claude.json"}, hooks: claudeHooks,
	},
	{
		Name: "cursor", Title: "Cursor", Next: "Open this folder in Cursor, and switch the server tongs on in its MCP settings.",
		servers: ".cursor/mcp.json", serversKey: "mcpServers", transport: "stdio", variable: "${env:%s}", comments: true, rules: ".cursorignore",
		here: editorFolder, signs: "cursor cursor-agent .cursor .cursorrules",
		moreServers: []string{"~/.cursor/mcp.json"},
		hooks: hooks{file: ".cursor/hooks.json", dialect: "cursor", timeout: 30, flat: true, events: []event{
			{name: "beforeReadFile"}, {name: "beforeShellExecution"}, {name: "preToolUse"}, {name: "postToolUse"},
		}},
	},
	{
		Name: "codex", Title: "Codex", Next: "Start Codex here. Trust this folder when it asks, and Tongs' two hooks under /hooks.",
		servers: ".codex/config.toml", serversKey: "mcp_servers", here: ".", strict: true, signs: "codex .codex",
		moreServers: []string{"~/.codex/config.toml"},
		hooks:       hooks{file: ".codex/hooks.json", dialect: "codex", timeout: 30, lenient: true, events: []event{{"PreToolUse", "*"}, {"PostToolUse", "*"}}},
	},
	{
		Name: "gemini", Title: "Gemini CLI", Next: "Start Gemini CLI here, and trust this folder when it asks.",
		servers: ".gemini/settings.json", serversKey: "mcpServers", variable: "${%s:-}", comments: true, rules: ".geminiignore",
		here: ".", strict: true, signs: "gemini .gemini GEMINI.md",
		moreServers: []string{"~/.gemini/settings.json"},
		hooks:       hooks{file: ".gemini/settings.json", dialect: "gemini", timeout: 30_000, events: []event{{"BeforeTool", "*"}, {"AfterTool", "*"}}},
	},
	{
		Name: "copilot", Title: "Copilot CLI", Next: "Start Copilot CLI here, and trust this folder when it asks.",
		servers: ".mcp.json", serversKey: "mcpServers", transport: "stdio", variable: "${%s:-}", here: ".", signs: "copilot",
		moreServers: []string{".github/mcp.json", "~/.copilot/mcp-config.json"}, hooks: claudeHooks,
	},
	{
		Name: "opencode", Title: "OpenCode", Next: "Start OpenCode here.",
		servers: "opencode.json", serversKey: "mcp", transport: "local", variable: "{env:%s}", comments: true,
		here: ".", signs: "opencode .opencode opencode.json opencode.jsonc",
		moreServers: []string{"opencode.jsonc", ".opencode/opencode.json", "~/.config/opencode/opencode.json", "~/.config/opencode/opencode.jsonc"},
		hooks:       hooks{file: ".opencode/plugins/tongs.js"},
	},
	{
		Name: "vscode", Title: "VS Code", Next: "Open this folder in VS Code, switch chat.useClaudeHooks on, and trust the server tongs when it asks.",
		servers: ".vscode/mcp.json", serversKey: "servers", transport: "stdio", variable: "${env:%s}", comments: true,
		here: editorFolder, signs: ".vscode/mcp.json .github/copilot-instructions.md", hooks: claudeHooks,
		moreServers: []string{"~/.config/Code/User/mcp.json", "~/Library/Application Support/Code/User/mcp.json", "~/AppData/Roaming/Code/User/mcp.json"},
	},
	{
		Name: "windsurf", Title: "Windsurf", Next: "Open this folder in Windsurf, or start Devin CLI here.",
		servers: ".devin/mcp_config.json", serversKey: "mcpServers", variable: "${env:%s}", comments: true, rules: ".codeiumignore",
		here: ".", signs: "windsurf devin .devin .windsurf .windsurfrules", former: cascadeServers,
		moreServers: []string{".devin/mcp_config.local.json", "~/.config/devin/mcp_config.json", cascadeServers},
		hooks:       hooks{file: ".devin/hooks.v1.json", dialect: "windsurf", timeout: 30, lenient: true, bare: true, events: []event{{name: "PreToolUse"}}},
	},
	{
		Name: "roo", Title: "Roo", Next: "Open this folder in the editor that runs Roo.",
		servers: ".roo/mcp.json", serversKey: "mcpServers", variable: "${env:%s}", rules: ".rooignore",
		here: editorFolder, signs: ".roo",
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

// Hooked returns the clients that run `tongs hook DIALECT`.
func Hooked(dialect string) []Client {
	return slices.DeleteFunc(slices.Clone(all), func(c Client) bool { return c.hooks.dialect != dialect && c.Name != dialect })
}

// Found returns the clients that are installed, or have files in the project.
func Found(p Place) (found []Client) {
	for _, c := range all {
		if slices.ContainsFunc(strings.Fields(c.signs), func(sign string) bool {
			_, err := os.Lstat(p.path(sign))
			if !strings.Contains(sign, ".") {
				_, err = exec.LookPath(sign)
			}
			return err == nil
		}) {
			found = append(found, c)
		}
	}
	return found
}

// joinsCommand is true if an entry has one list for its program and arguments.
func (c Client) joinsCommand() bool { return c.transport == "local" }

func (c Client) usesTOML() bool { return strings.HasSuffix(c.servers, ".toml") }
