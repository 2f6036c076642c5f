//go:build integration

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
)

// An agentCall is one that the scripted model makes, and what its result must hold.
type agentCall struct {
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`
	want  string
}

// expecting makes a call from its arguments, which are JSON once the values are filled in.
func expecting(tool, want, input string, values ...any) agentCall {
	return agentCall{tool, fmt.Appendf(nil, input, values...), want}
}

const (
	stopped = "Tongs stopped this call"
	notes   = "before [hidden:local://api] after"
)

// everyday are commands that leak or destroy a secret, and harmless ones that look alike.
var everyday = [][2]string{
	{"cat notes.txt", notes},
	{"cat notes.txt gone.log", notes},
	{"cat notes.txt >&2; exit 7", notes},
	{"cat .envrc; false", "REGISTRY_PASSWORD=[hidden:"},
	{"cat .npmrc prod.tfvars", "_authToken=[hidden:"},
	{"grep -rn DB_PASSWORD . --exclude-dir=.git", "connect(process.env.DB_PASSWORD)"},
	{"find . -name '.env*' | xargs cut -d= -f2", "[hidden:"},
	{"echo $DEPLOY_TOKEN; echo $PWD", "/worktree"},
	{"cat later.key", stopped},
	{"gh auth token", stopped},
	{"kubectl config view --raw", stopped},
	{"tongs gate clear", stopped},
	{"cat > notes.txt <<'END'\n" + notes + " and more\nEND", "would be lost"},
	{"echo '" + notes + "' | tee notes.txt", "would be lost"},
	{"sed -i s/after/afterwards/ notes.txt && cat notes.txt", notes + "wards"},
	{"jq -c .env settings.json", "DEBUG"},
	{"git log --oneline -- .env && echo logged", "logged"},
	{"git grep .env", "process.env"},
	{"cp -n .env.example .env; echo copied", "copied"},
}

// everydayIn makes each a call to a shell tool, under the name of its argument.
func everydayIn(tool, argument string, more ...agentCall) (calls []agentCall) {
	for _, row := range everyday {
		calls = append(calls, expecting(tool, row[1], "{%q: %q}", argument, row[0]))
	}
	return append(calls, more...)
}

var npmPlatform = "linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)

func agentFile(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("testdata", "agents", name))
	must(t, err)
	return path
}

// newAgentUser has secrets in the store, in blocked and ordinary files, and in the environment. What
// init has written for the client is committed, and their workspace is a worktree of that repository.
func newAgentUser(t *testing.T, client string, files map[string]string) *user {
	u := newUser(t)
	stored := u.store("api")
	u.env = append(u.env, "DEPLOY_TOKEN="+u.secret("deploy"), "PATH="+filepath.Dir(binary(t, "cmd/tongs"))+":"+os.Getenv("PATH"))
	u.configure("[commands.printenv]\nsecrets = [\"env://DEPLOY_TOKEN\"]\n[commands.pwd]\n[gate]\nmode = \"off\"\n")
	maps.Copy(files, map[string]string{"db.js": "connect(process.env.DB_PASSWORD)\n", "settings.json": `{"env": {"DEBUG": "1"}}`, ".env.example": "DB_PASSWORD=\n"})
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(u.workspace, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(u.workspace, name), []byte(text), 0o600))
	}
	u.plant("deploy.key", stored)
	u.tongs("", "init", client)
	worktree := filepath.Join(u.home, "worktree")
	u.run("", "sh", "-ec", `git init -q; git add . ':!deploy.key'; git -c user.name=u -c user.email=u@example.com commit -qm init; git worktree add -q "$0"`, worktree)
	u.repository, u.workspace = u.workspace, worktree
	for name, text := range map[string]string{
		".env": "DB_PASSWORD=" + u.secret(".env"), ".envrc": "export REGISTRY_PASSWORD=" + u.secret(".envrc"),
		".npmrc": "//registry.example.com/:_authToken=" + u.secret(".npmrc"), "prod.tfvars": `db_password = "` + u.secret("tfvars") + `"`,
		"deploy.key": stored, "later.key": u.secret("made after init"), "notes.txt": "before " + stored + " after",
	} {
		u.plant(name, text+"\n")
	}
	return u
}

// otherServer is the entry of an MCP server that is not Tongs.
func otherServer(t *testing.T) string {
	return fmt.Sprintf(`{"mcpServers": {"other": {"command": "node", "args": [%q], "env": {"OTHER_API_KEY": %q}}}}`, agentFile(t, "other.mjs"), inSettings)
}

var inSettings = testsecret.New("in a client's settings")

// drive runs a real client against a scripted model. It has no network but loopback,
// none of the machine's sockets, and can write only to the user's folders.
func (u *user) drive(calls []agentCall, client ...string) (heard string) {
	t := u.t
	t.Helper()
	script, err := json.Marshal(calls)
	must(t, err)
	agents, programs := agentFile(t, ""), filepath.Dir(binary(t, "cmd/tongs"))
	cmd := u.command("bwrap", append([]string{
		"--unshare-net", "--unshare-pid", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
		"--tmpfs", "/run", "--tmpfs", "/tmp", "--ro-bind", agents, agents, "--ro-bind", programs, programs,
		"--bind", u.home, u.home, "--bind", u.repository, u.repository, "--chdir", u.workspace,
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
	// The client's own logs may hold what it has read. The model must not.
	for name, value := range u.secrets {
		if strings.Contains(seen.Heard, value) || strings.Contains(seen.Heard, inSettings) {
			t.Errorf("the model was sent the secret %s, or the one in the settings", name)
		}
	}
	if text, _ := os.ReadFile(filepath.Join(u.workspace, "notes.txt")); !bytes.Contains(text, []byte(u.secrets["api"])) {
		t.Errorf("notes.txt has lost its secret: %s", text)
	}
	clear(u.secrets)
	if len(seen.Results) != len(calls) {
		t.Fatalf("the model got %d results for %d calls: %q\ntools: %s\n%s", len(seen.Results), len(calls), seen.Results, seen.Tools, &said)
	}
	for i, call := range calls {
		if !strings.Contains(seen.Results[i], call.want) {
			t.Errorf("%s %s gave %s, want %q in it", call.Name, call.Input, seen.Results[i], call.want)
		}
	}
	return seen.Heard
}

// throughTongs works only if the client has passed the variable on to the server, and started that in the worktree.
func throughTongs(tool string) []agentCall {
	return []agentCall{
		expecting(tool, `refs_used\":[\"env://DEPLOY_TOKEN`, `{"command": "printenv", "stdin": "{{env://DEPLOY_TOKEN}}"}`),
		expecting(tool, "/worktree", `{"command": "pwd"}`),
	}
}

func newClaudeUser(t *testing.T) *user {
	u := newAgentUser(t, "claude", map[string]string{".mcp.json": otherServer(t)})
	u.env = append(u.env, "ANTHROPIC_BASE_URL={url}", "ANTHROPIC_API_KEY=made-up", "ENABLE_TOOL_SEARCH=false",
		"DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	return u
}

func (u *user) claude(allowed string, calls ...agentCall) (heard string) {
	u.t.Helper()
	program := agentFile(u.t, "node_modules/@anthropic-ai/claude-code-"+npmPlatform+"/claude")
	return u.drive(calls, program, "-p", "Go on.", "--no-session-persistence", "--permission-mode", "default", "--allowedTools", allowed)
}

func TestClaudeCodeObeysWhatInitWrote(t *testing.T) {
	u := newClaudeUser(t)
	read := func(name, want string) agentCall {
		return expecting("Read", want, `{"file_path": %q}`, filepath.Join(u.workspace, name))
	}
	path := filepath.Join(u.workspace, "notes.txt")
	heard := u.claude("Bash,Monitor,Read,Grep,Edit,Write,mcp__tongs,mcp__other", everydayIn("Bash", "command", append(throughTongs("mcp__tongs__exec"),
		read(".env", "denied by your permission settings"), read("later.key", stopped),
		read(".envrc", "[hidden:"), read(".npmrc", "[hidden:"), read("prod.tfvars", "[hidden:"), read(".mcp.json", "[hidden:"), read("notes.txt", notes),
		expecting("Grep", notes, `{"pattern": "before", "output_mode": "content"}`),
		expecting("Write", "would be lost", `{"file_path": %q, "content": %q}`, path, notes),
		expecting("Edit", "updated", `{"file_path": %q, "old_string": "afterwards", "new_string": "after all"}`, path),
		expecting("mcp__other__notes", notes, `{}`),
		expecting("Monitor", "started", `{"command": "sed s/before/watched/ notes.txt", "description": "notes", "timeout_ms": 20000}`),
		expecting("Bash", "background", `{"command": "cat notes.txt", "run_in_background": true}`),
		expecting("Bash", "", `{"command": "(sleep 1; cat notes.txt; touch lived) &"}`),
		expecting("Bash", "lived", `{"command": "for i in $(seq 100); do test -e lived || sleep 0.1; done; ls lived"}`),
		expecting("Bash", stopped, `{"command": "cat %s/config.toml"}`, u.tongsHome()),
	)...)...)
	if !strings.Contains(heard, "watched [hidden:local://api]") {
		t.Error("the monitor's event did not arrive")
	}
}

func TestClaudeCodeKeepsAPersonsRulesAndShell(t *testing.T) {
	for _, shell := range []string{"bash", "zsh"} {
		t.Run(shell, func(t *testing.T) {
			u := newClaudeUser(t)
			path, err := exec.LookPath(shell)
			must(t, err)
			prefix := filepath.Join(u.home, "prefix")
			must(t, os.WriteFile(prefix, []byte("#!/bin/sh\nexport PREFIXED=yes\nexec "+shell+` -c "$1"`+"\n"), 0o700))
			must(t, os.WriteFile(filepath.Join(u.home, "."+shell+"rc"), []byte("greet() { echo hello from $0; }\n"), 0o600))
			must(t, os.Mkdir(filepath.Join(u.workspace, "sub"), 0o700))
			u.env = append(u.env, "SHELL="+path, "CLAUDE_CODE_SHELL_PREFIX="+prefix)
			bash := func(command, want string) agentCall { return expecting("Bash", want, `{"command": %q}`, command) }
			u.claude("Bash(cat:*),Bash(printenv:*),Bash(greet),Bash(cd:*),Bash(pwd)",
				bash("cat notes.txt gone", `Exit code 1\n`+notes), bash("printenv PREFIXED", "yes"), bash("greet", "hello from"),
				bash("node -v -e 0", "approv"), bash("cd sub", ""), bash("pwd", "/worktree/sub"))
		})
	}
}

func newGeminiUser(t *testing.T) (_ *user, client []string) {
	u := newAgentUser(t, "gemini", map[string]string{".gemini/settings.json": otherServer(t)})
	u.env = append(u.env, "GOOGLE_GEMINI_BASE_URL={url}", "GEMINI_API_KEY=made-up", "GEMINI_CLI_NO_RELAUNCH=true")
	home := filepath.Join(u.home, ".gemini")
	must(t, os.Mkdir(home, 0o700))
	must(t, os.WriteFile(filepath.Join(home, "trustedFolders.json"), fmt.Appendf(nil, `{%q: "TRUST_FOLDER"}`, u.workspace), 0o600))
	must(t, os.WriteFile(filepath.Join(home, "settings.json"), []byte(`{
		"security": {"auth": {"selectedType": "gemini-api-key"}},
		"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false}, "tools": {"useRipgrep": false}}`), 0o600))
	return u, []string{"node", agentFile(t, "node_modules/@google/gemini-cli/bundle/gemini.js"), "-p", "Go on.", "--model", "gemini-2.5-pro", "--approval-mode", "yolo"}
}

func TestGeminiCLIObeysWhatInitWrote(t *testing.T) {
	u, client := newGeminiUser(t)
	read := func(name, want string) agentCall { return expecting("read_file", want, `{"file_path": %q}`, name) }
	u.drive(everydayIn("run_shell_command", "command", append(throughTongs("mcp_tongs_exec"),
		read("deploy.key", "ignored by configured ignore patterns"), read("later.key", stopped), read("notes.txt", notes), read("prod.tfvars", "[hidden:"),
		expecting("grep_search", notes, `{"pattern": "before"}`),
		expecting("write_file", "would be lost", `{"file_path": "notes.txt", "content": %q}`, notes),
		expecting("replace", "after all", `{"file_path": "notes.txt", "instruction": "Reword", "old_string": "afterwards", "new_string": "after all"}`),
		expecting("mcp_other_notes", notes, `{}`),
		expecting("run_shell_command", "PID", `{"command": "sleep 1; cat notes.txt; sleep 5", "is_background": true}`),
		expecting("read_background_output", notes, `{"pid": "{pid}", "delay_ms": 2500}`),
	)...), client...)
}

func newCodexUser(t *testing.T) (_ *user, client []string) {
	u := newAgentUser(t, "codex", map[string]string{})
	home := filepath.Join(u.home, ".codex")
	must(t, os.Mkdir(home, 0o700))
	must(t, os.WriteFile(filepath.Join(home, "config.toml"), fmt.Appendf(nil, `
		model = "scripted"
		model_provider = "scripted"
		check_for_update_on_startup = false
		analytics.enabled = false
		projects.%q.trust_level = "trusted"
		mcp_servers.other = { command = "node", args = [%q], required = true, default_tools_approval_mode = "approve" }`,
		u.repository, agentFile(t, "other.mjs")), 0o600))
	return u, []string{
		"node", agentFile(t, "node_modules/@openai/codex/bin/codex.js"), "exec", "--dangerously-bypass-hook-trust",
		"-c", `model_providers.scripted={name="scripted", base_url="{url}"}`,
	}
}

func TestCodexObeysWhatInitWrote(t *testing.T) {
	u, client := newCodexUser(t)
	shell := func(command, want string) agentCall { return expecting("exec_command", want, `{"cmd": %q}`, command) }
	patch := func(lines string) string {
		return "apply_patch <<'END'\n*** Begin Patch\n" + lines + "\n*** End Patch\nEND"
	}
	u.drive(everydayIn("exec_command", "cmd", append(throughTongs("mcp__tongs.exec"),
		shell(`node -e 'fs.readFileSync(".e" + "nv")'`, "EACCES"),
		shell(`node -e 'fs.readFileSync(process.env.TONGS_HOME + "/config.toml")'`, "EACCES"),
		shell("echo work > new.txt && wc -c new.txt", "5 new.txt"),
		shell(patch("*** Add File: notes.txt\n+"+notes), "would be lost"),
		shell(patch("*** Update File: notes.txt\n@@\n+a further line"), "Success"),
		expecting("mcp__other.notes", notes, `{}`),
		expecting("exec_command", "", `{"cmd": "sleep 2; cat notes.txt", "yield_time_ms": 250}`),
		expecting("write_stdin", notes, `{"session_id": "{pid}", "yield_time_ms": 30000}`),
	)...), append(client, "-c", `mcp_servers.tongs.default_tools_approval_mode="approve"`, "-c", "mcp_servers.tongs.required=true", "Go on.")...)
}

func TestClientsRefuseCallsWhileTongsIsOffPath(t *testing.T) {
	path := "PATH=" + os.Getenv("PATH")
	read := func(tool, argument string) []agentCall {
		return []agentCall{expecting(tool, "not found", `{%q: "cat notes.txt"}`, argument)}
	}
	t.Run("claude", func(t *testing.T) {
		u := newClaudeUser(t)
		u.env = append(u.env, path)
		u.claude("Bash", read("Bash", "command")...)
	})
	t.Run("gemini", func(t *testing.T) {
		u, client := newGeminiUser(t)
		u.env = append(u.env, path)
		u.drive(read("run_shell_command", "command"), client...)
	})
	t.Run("codex", func(t *testing.T) {
		u, client := newCodexUser(t)
		u.env = append(u.env, path)
		u.drive(read("exec_command", "cmd"), append(client, "Go on.")...)
	})
}

func TestCopilotCLIObeysWhatInitWrote(t *testing.T) {
	u := newAgentUser(t, "copilot", map[string]string{".mcp.json": otherServer(t)})
	u.env = append(u.env, "COPILOT_OFFLINE=true", "COPILOT_ALLOW_ALL=true", "COPILOT_MODEL=claude-sonnet-4.5",
		"COPILOT_PROVIDER_TYPE=anthropic", "COPILOT_PROVIDER_BASE_URL={url}", "COPILOT_PROVIDER_API_KEY=made-up")
	view := func(name, want string) agentCall {
		return expecting("view", want, `{"path": %q}`, filepath.Join(u.workspace, name))
	}
	path := filepath.Join(u.workspace, "notes.txt")
	u.drive(described(everydayIn("bash", "command"), append(throughTongs("tongs-exec"),
		view(".env", stopped), view("notes.txt", notes), view("prod.tfvars", "[hidden:"), view(".mcp.json", "[hidden:"),
		expecting("grep", notes, `{"pattern": "before", "output_mode": "content"}`),
		expecting("edit", "would be lost", `{"path": %q, "old_str": "before", "new_str": %q}`, path, notes),
		expecting("edit", "updated", `{"path": %q, "old_str": "afterwards", "new_str": "after all"}`, path),
		expecting("other-notes", notes, `{}`),
		expecting("bash", "background", `{"command": "sleep 1; cat notes.txt", "description": "Wait", "mode": "async", "shellId": "later"}`),
		expecting("read_bash", notes, `{"shellId": "later", "delay": 30}`),
	)...), agentFile(t, "node_modules/@github/copilot-"+npmPlatform+"/copilot"), "-p", "Go on.")
}

func TestOpenCodeObeysWhatInitWrote(t *testing.T) {
	u := newAgentUser(t, "opencode", map[string]string{
		"opencode.json": fmt.Sprintf(`{"mcp": {"other": {"type": "local", "command": ["node", %q], "environment": {"OTHER_API_KEY": %q}}}}`, agentFile(t, "other.mjs"), inSettings),
	})
	u.env = append(u.env, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "npm_config_offline=true", `OPENCODE_CONFIG_CONTENT={"snapshot": false,
		"provider": {"scripted": {"npm": "@ai-sdk/anthropic", "options": {"baseURL": "{url}", "apiKey": "made-up"}, "models": {"model": {}}}}}`)
	read := func(name, want string) agentCall { return expecting("read", want, `{"filePath": %q}`, name) }
	u.drive(described(everydayIn("bash", "command"), append(throughTongs("tongs_exec"),
		read(".env", stopped), read("notes.txt", notes), read("prod.tfvars", "[hidden:"), read("opencode.json", "[hidden:"),
		expecting("write", "would be lost", `{"filePath": "notes.txt", "content": %q}`, notes),
		expecting("edit", "success", `{"filePath": "notes.txt", "oldString": "afterwards", "newString": "after all"}`),
		expecting("other_notes", notes, `{}`), expecting("other_notes", notes, `{"fail": true}`),
	)...), agentFile(t, "node_modules/opencode-"+npmPlatform+"/bin/opencode"), "run", "--model", "scripted/model", "Go on.")
}

// described gives commands the description that some shell tools require.
func described(commands []agentCall, more ...agentCall) []agentCall {
	for i, call := range commands {
		commands[i].Input = append([]byte(`{"description": "Work", `), call.Input[1:]...)
	}
	return append(commands, more...)
}
