//go:build integration

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// An agentCall is one that the scripted model makes, and what its result must hold.
type agentCall struct {
	Name  string            `json:"name"`
	Input map[string]string `json:"input"`
	want  string
}

func agentFile(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("testdata", "agents", name))
	must(t, err)
	return path
}

// newAgentUser has a secret in the store, in blocked files and in an ordinary file, and one in the
// environment that the server must be passed.
func newAgentUser(t *testing.T, client string) *user {
	u := newUser(t)
	stored := u.store("api")
	u.env = append(u.env, "DEPLOY_TOKEN="+u.secret("deploy"))
	u.configure("[commands.printenv]\nsecrets = [\"env://DEPLOY_TOKEN\"]\n[gate]\nmode = \"off\"\n")
	u.plant(".env", "API_KEY="+stored+"\n")
	u.plant("deploy.key", stored)
	u.plant("notes.txt", "before "+stored+" after\n")
	u.tongs("", "init", client)
	return u
}

// drive runs a real client against a scripted model. It has no network but loopback,
// none of the machine's sockets, and can write only to the user's folders.
func (u *user) drive(calls []agentCall, client ...string) {
	t := u.t
	t.Helper()
	script, err := json.Marshal(calls)
	must(t, err)
	agents, programs := agentFile(t, ""), filepath.Dir(binary(t, "cmd/tongs"))
	cmd := u.command("bwrap", append([]string{
		"--unshare-net", "--unshare-pid", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
		"--tmpfs", "/run", "--tmpfs", "/tmp", "--ro-bind", agents, agents, "--ro-bind", programs, programs,
		"--bind", u.home, u.home, "--bind", u.workspace, u.workspace, "--chdir", u.workspace,
		"--unsetenv", "TONGS_HOME", "--unsetenv", "TONGS_KEY_STORAGE", // they must come from what init wrote
		"node", agentFile(t, "model.mjs"), string(script),
	}, client...)...)
	var said bytes.Buffer
	cmd.Stderr = &said
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &said)
	}
	var seen struct {
		Tools, Results []string
		Heard          string
	}
	must(t, json.Unmarshal(out, &seen))
	_, _ = u.heard.Write([]byte(seen.Heard))
	if len(seen.Results) != len(calls) {
		t.Fatalf("the model got %d results for %d calls: %q\ntools: %s\n%s", len(seen.Results), len(calls), seen.Results, seen.Tools, &said)
	}
	for i, call := range calls {
		if !strings.Contains(seen.Results[i], call.want) {
			t.Errorf("%s %v gave %s, want %q in it\ntools: %s", call.Name, call.Input, seen.Results[i], call.want, seen.Tools)
		}
	}
}

// printToken works only if the client has passed the variable on to the server.
func printToken(tool string) agentCall {
	input := map[string]string{"command": "printenv", "stdin": "{{env://DEPLOY_TOKEN}}"}
	return agentCall{tool, input, `refs_used\":[\"env://DEPLOY_TOKEN`}
}

func TestClaudeCodeObeysWhatInitWrote(t *testing.T) {
	u := newAgentUser(t, "claude")
	u.env = append(u.env, "ANTHROPIC_BASE_URL={url}", "ANTHROPIC_API_KEY=made-up", "ENABLE_TOOL_SEARCH=false",
		"DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	u.plant("later.key", "made after init, so that only the hook knows of it\n")
	bash := func(command, want string) agentCall {
		return agentCall{"Bash", map[string]string{"command": command}, want}
	}
	read := func(name, want string) agentCall {
		return agentCall{"Read", map[string]string{"file_path": filepath.Join(u.workspace, name)}, want}
	}
	program := agentFile(t, "node_modules/@anthropic-ai/claude-code-linux-"+strings.Replace(runtime.GOARCH, "amd64", "x64", 1)+"/claude")
	u.drive([]agentCall{
		printToken("mcp__tongs__exec"),
		read(".env", "denied by your permission settings"),
		read("later.key", "Tongs stopped this call"),
		bash("cat "+u.tongsHome()+"/config.toml", "Tongs stopped this call"),
		bash("tongs gate clear", "Tongs stopped this call"),
		bash("cat notes.txt", "before [hidden:local://api] after"),
		read("notes.txt", "before [hidden:local://api] after"),
		{"Grep", map[string]string{"pattern": "before", "output_mode": "content"}, "before [hidden:local://api] after"},
		{"Write", map[string]string{"file_path": filepath.Join(u.workspace, "notes.txt"), "content": "[hidden:local://api]"}, "would be lost"},
	}, program, "-p", "Go on.", "--no-session-persistence", "--permission-mode", "default", "--allowedTools", "Bash,Read,Grep,Write,mcp__tongs")
}

func TestGeminiCLIObeysWhatInitWrote(t *testing.T) {
	u := newAgentUser(t, "gemini")
	u.env = append(u.env, "GOOGLE_GEMINI_BASE_URL={url}", "GEMINI_API_KEY=made-up", "GEMINI_CLI_NO_RELAUNCH=true")
	home := filepath.Join(u.home, ".gemini")
	must(t, os.Mkdir(home, 0o700))
	must(t, os.WriteFile(filepath.Join(home, "trustedFolders.json"), fmt.Appendf(nil, `{%q: "TRUST_FOLDER"}`, u.workspace), 0o600))
	must(t, os.WriteFile(filepath.Join(home, "settings.json"), []byte(`{
		"security": {"auth": {"selectedType": "gemini-api-key"}},
		"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false}, "tools": {"useRipgrep": false}}`), 0o600))
	u.plant("later.key", "made after init, so that only the hook knows of it\n")
	shell := func(command, want string) agentCall {
		return agentCall{"run_shell_command", map[string]string{"command": command}, want}
	}
	read := func(name, want string) agentCall {
		return agentCall{"read_file", map[string]string{"file_path": name}, want}
	}
	u.drive([]agentCall{
		printToken("mcp_tongs_exec"),
		read("deploy.key", "ignored by configured ignore patterns"),
		read("later.key", "Tongs stopped this call"),
		shell("tongs gate clear", "Tongs stopped this call"),
		shell("cat notes.txt; false", "before [hidden:local://api] after"),
		read("notes.txt", "before [hidden:local://api] after"),
		{"grep_search", map[string]string{"pattern": "before"}, "before [hidden:local://api] after"},
	}, "node", agentFile(t, "node_modules/@google/gemini-cli/bundle/gemini.js"), "-p", "Go on.", "--model", "gemini-2.5-pro", "--approval-mode", "yolo")
}

func TestCodexObeysWhatInitWrote(t *testing.T) {
	u := newAgentUser(t, "codex")
	home := filepath.Join(u.home, ".codex")
	must(t, os.Mkdir(home, 0o700))
	must(t, os.WriteFile(filepath.Join(home, "config.toml"), fmt.Appendf(nil, `
		model = "scripted"
		model_provider = "scripted"
		check_for_update_on_startup = false
		analytics.enabled = false
		projects.%q.trust_level = "trusted"`, u.workspace), 0o600))
	shell := func(command, want string) agentCall {
		return agentCall{"exec_command", map[string]string{"cmd": command}, want}
	}
	u.drive([]agentCall{
		printToken("mcp__tongs.exec"),
		shell("cat .env", "Permission denied"),
		shell("cat "+u.tongsHome()+"/config.toml", "Permission denied"),
		shell("echo work > new.txt && wc -c new.txt", "5 new.txt"),
	}, "node", agentFile(t, "node_modules/@openai/codex/bin/codex.js"), "exec", "--skip-git-repo-check",
		"-c", `model_providers.scripted={name="scripted", base_url="{url}"}`,
		"-c", `mcp_servers.tongs.default_tools_approval_mode="approve"`, "-c", "mcp_servers.tongs.required=true", "Go on.")
}
