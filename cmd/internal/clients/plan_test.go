package clients

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/tongs/tongs/firewall"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
)

func (p *project) server(client string) server {
	p.t.Helper()
	c := p.client(client)
	f, err := p.place.open(c.servers)
	must(p.t, err)
	s, _, err := c.registered(f)
	must(p.t, err)
	return s
}

func TestEachClientGetsTheLaunchInItsOwnSpelling(t *testing.T) {
	const vsCode = "${env:BAO_TOKEN}"
	for client, spelling := range map[string]string{
		"claude": "${BAO_TOKEN:-}", "gemini": "${BAO_TOKEN:-}", "copilot": "${BAO_TOKEN:-}", "opencode": "", "codex": "",
		"cursor": vsCode, "vscode": vsCode, "windsurf": vsCode, "roo": vsCode,
	} {
		p := newProject(t, nil)
		p.launch.Forward = []string{"BAO_TOKEN"}
		c := p.client(client)
		want := server{Command: p.launch.Program, Args: []string{"serve", "--workspace", c.here}, Env: map[string]string{"BAO_TOKEN": spelling}}
		for _, name := range own {
			if c.strict {
				want.Env[name] = "${" + name + ":-}"
			}
		}
		if spelling == "" {
			want.Env = nil
		}
		if c.usesTOML() {
			want.EnvVars, want.Timeout = append([]string{"BAO_TOKEN"}, own...), callTimeout
		}
		p.roundTrip(client)
		wantIn(t, p.install(client), "passes on BAO_TOKEN")
		if diff := cmp.Diff(want, p.server(client)); diff != "" {
			t.Errorf("%s: %s", client, diff)
		}
	}
}

func TestALaunchNamesVariablesWithoutTheirValues(t *testing.T) {
	secret := testsecret.New("proxy")
	t.Setenv("HTTPS_PROXY", secret)
	t.Setenv("SSL_CERT_DIR", "")
	l, err := NewLaunch(t.TempDir(), []string{"BAO_TOKEN", "HOME", "HTTPS_PROXY", "odd}name"})
	must(t, err)
	if !slices.Equal(l.Forward, []string{"BAO_TOKEN"}) || !slices.Contains(l.Ambient, "HTTPS_PROXY") || slices.Contains(l.Ambient, "SSL_CERT_DIR") {
		t.Errorf("got %+v", l)
	}
	wantNotIn(t, fmt.Sprint(l), secret)

	t.Setenv("BAO_TOKEN", secret)
	wantNotIn(t, strings.Join(l.strippedEnv(), "\n"), "BAO_TOKEN")
}

func TestInstallFollowsAMoveAndKeepsWhatAPersonAdded(t *testing.T) {
	for client, addition := range map[string]struct{ before, text string }{
		"claude": {`"command"`, `"timeout": 5, `},
		"codex":  {"command =", "timeout = 5\n"},
	} {
		p := newProject(t, nil)
		file := p.client(client).servers
		p.install(client)
		p.replace(file, addition.before, addition.text+addition.before)
		p.launch.Program = filepath.Join(t.TempDir(), "tongs-moved")
		p.install(client)
		if got := p.server(client).Command; got != p.launch.Program {
			t.Errorf("%s starts %s", client, got)
		}
		wantIn(t, p.files()[file], "timeout")
		if text := p.files()[".claude/settings.json"]; client == "claude" && (strings.Count(text, "moved") != 3 || strings.Count(text, " hook ") != 3) {
			t.Errorf("want three hooks, all moved:\n%s", text)
		}
	}
}

func TestTheWorkspaceReplacesAnEarlierOne(t *testing.T) {
	for args, want := range map[string]string{
		"serve --workspace old --x": "serve --workspace new --x",
		"serve --workspace=old --x": "serve --x --workspace new",
		"serve --workspace":         "serve --workspace new",
	} {
		if got := strings.Join(server{Args: strings.Fields(args)}.argsFor("new"), " "); got != want {
			t.Errorf("%s became %s, want %s", args, got, want)
		}
	}
}

func TestRemoveLeavesWhatAPersonWrote(t *testing.T) {
	t.Run("the same rule", func(t *testing.T) {
		newProject(t, tree{".claude/settings.json": `{"permissions": {"deny": ["Read(./.env)"]}, "hooks": {}}`}).roundTrip("claude")
	})
	t.Run("a server", func(t *testing.T) {
		p := newProject(t, tree{".mcp.json": `{"mcpServers": {"tongs": {"command": "tongs", "args": ["serve"]}}}`})
		p.install("claude")
		wantIn(t, p.remove("claude"), "stays")
		wantIn(t, p.files()[".mcp.json"], "serve")
	})
	t.Run("additions since", func(t *testing.T) {
		p := newProject(t, nil)
		p.install("claude")
		p.replace(".claude/settings.json", `"Read(./.env)"`, `"Read(./.env)", "Bash(rm:*)"`)
		p.replace(".claude/settings.json", `"hooks": [`, `"hooks": [{"command": "lint"},`)
		p.remove("claude")
		wantIn(t, p.files()[".claude/settings.json"], "Bash(rm:*)", "lint", "SessionStart")
		wantNotIn(t, p.files()[".claude/settings.json"], ".env", "hook claude", "PostToolUse")
	})
	t.Run("another workspace's server", func(t *testing.T) {
		p := newProject(t, tree{cascadeServers: formerEntry(t.TempDir())})
		p.roundTrip("windsurf")
		wantIn(t, p.remove("windsurf"), "serves another workspace")
	})
	t.Run("a plugin", func(t *testing.T) {
		p := newProject(t, tree{".opencode/plugins/tongs.js": "export {}"})
		p.refuses("opencode", "did not write it")
		p.remove("opencode")
		wantIn(t, p.files()[".opencode/plugins/tongs.js"], "export")
	})
}

func formerEntry(workspace string) string {
	return fmt.Sprintf(`{"mcpServers": {"tongs": {"command": "/opt/tongs", "args": ["serve", "--workspace", %q]}}}`, workspace)
}

func TestWindsurfsFormerEntryIsTakenOut(t *testing.T) {
	for _, upgraded := range []bool{false, true} {
		p := newProject(t, nil)
		before := p.files()
		p.write(cascadeServers, formerEntry(p.place.Workspace))
		p.write(".codeiumignore", blockStart+"\n/.env\n"+blockEnd+"\n")
		r, err := openReceipt(p.launch.TongsHome, p.client("windsurf"), p.place)
		must(t, err)
		for _, made := range []string{"~/.codeium", "~/.codeium/windsurf", cascadeServers, ".codeiumignore"} {
			r.note(made, "")
		}
		r.note(cascadeServers, "mcpServers")
		r.note(cascadeServers, "mcpServers.tongs")
		must(t, r.save())
		if upgraded {
			p.install("windsurf")
			wantNotIn(t, p.files()[cascadeServers], "serve")
			wantNotIn(t, p.files()[".devin/hooks.v1.json"], `"hooks": {`)
		}
		p.remove("windsurf")
		p.want(before)
	}
}

func TestWhatClientsShareStaysUntilTheLastIsRemoved(t *testing.T) {
	orders := []string{"claude copilot vscode", "claude vscode copilot", "copilot claude vscode", "copilot vscode claude", "vscode claude copilot", "vscode copilot claude"}
	for i, installed := range orders {
		for _, removed := range []string{installed, orders[5-i]} {
			p := newProject(t, nil)
			before, left := p.files(), strings.Fields(removed)
			for client := range strings.FieldsSeq(installed) {
				p.install(client)
			}
			for ; len(left) > 0; left = left[1:] {
				found := Inspect(p.place, p.launch.TongsHome)
				if len(found) != len(left) || slices.ContainsFunc(found, func(s Status) bool { return s.Problems != nil }) {
					t.Errorf("with %s left of %s, found %+v", left, installed, found)
				}
				p.remove(left[0])
			}
			p.want(before)
		}
	}
}

func TestRulesFollowTheSecretFiles(t *testing.T) {
	secret := "API_TOKEN=" + testsecret.New("dotenv") + "\n"
	for _, client := range []string{"claude", "codex", "cursor"} {
		p := newProject(t, tree{
			"app/.env.local": secret, "old.key": "x", "node_modules/lib/test.key": "x",
			".env.example": "API_TOKEN=\n", ".env.test": "API_TOKEN={{local://api}}\n",
		})
		file := map[string]string{"claude": ".claude/settings.json", "codex": ".codex/config.toml", "cursor": ".cursorignore"}[client]
		p.install(client)
		wantIn(t, p.files()[file], "app/.env.local", "old.key")
		wantNotIn(t, p.files()[file], "test.key", ".env.example", ".env.test")

		must(t, os.Rename(p.place.path("old.key"), p.place.path("new.key")))
		p.install(client)
		wantIn(t, p.files()[file], "app/.env.local", "new.key")
		wantNotIn(t, p.files()[file], "old.key")
	}
}

func TestTooManySecretFilesAreNoted(t *testing.T) {
	p := newProject(t, nil)
	for i := range maxRules + 1 {
		p.write(fmt.Sprint(i, ".key"), "x")
	}
	wantIn(t, p.install("roo"), "may leave files out")
}

// A countingGuard counts the questions that cost a look at each folder above a file.
type countingGuard struct {
	*firewall.Guard
	slow int
}

func (g *countingGuard) Blocks(path string) bool {
	g.slow++
	return g.Guard.Blocks(path)
}

// Hides goes by the name, as most of the files are not on disk.
func (*countingGuard) Hides(path string) bool { return filepath.Ext(path) == ".key" }

func TestSecretFilesAreFoundInALargeTree(t *testing.T) {
	p := newProject(t, tree{"z/old.key": "x"})
	files, empty := fstest.MapFS{"z/old.key": {}}, new(fstest.MapFile)
	for i := range 200_001 {
		files[fmt.Sprint("a/", i, ".ts")] = empty
	}
	guard, err := firewall.New(mask.New(), firewall.Config{Workspace: p.place.Workspace})
	must(t, err)
	fw := &countingGuard{Guard: guard}
	paths, err := (&Plan{place: p.place}).blocked(t.Context(), files, fw, p.launch.TongsHome)
	if err != nil || !slices.Equal(paths, []string{".env", "z/old.key"}) || fw.slow > 1 {
		t.Errorf("got %q, %v, after %d slow questions", paths, err, fw.slow)
	}
}

func TestCodexKeepsAPersonsSandbox(t *testing.T) {
	for _, choice := range []string{`sandbox_mode = "read-only"`, `default_permissions = "mine"`} {
		for _, file := range []string{".codex/config.toml", "~/.codex/config.toml"} {
			p := newProject(t, tree{file: choice + "\n"})
			wantNotIn(t, p.roundTrip("codex")[".codex/config.toml"], "permissions.tongs", `= "tongs"`)
			wantIn(t, p.install("codex"), "No deny rules")
		}
	}
	p := newProject(t, nil)
	p.install("codex")
	config, err := parseCodex([]byte(p.files()[".codex/config.toml"]))
	must(t, err)
	want := map[string]any{"tongs": map[string]any{"extends": ":workspace", "filesystem": map[string]any{
		p.launch.TongsHome: "deny", ":workspace_roots": map[string]any{".env": "deny"},
	}}}
	if diff := cmp.Diff(want, config.Permissions); diff != "" || config.Profile != "tongs" {
		t.Errorf("the profile is %q: %s", config.Profile, diff)
	}
}

func TestInspectDoesNotVouchForAnotherServer(t *testing.T) {
	p := newProject(t, tree{".mcp.json": `{"mcpServers": {"tongs": {"command": "other"}}}`})
	if found := Inspect(p.place, p.launch.TongsHome); len(found) != 1 || !found[0].Foreign {
		t.Errorf("found %+v", found)
	}
}

func TestAReceiptThatCannotBeReadChangesNothing(t *testing.T) {
	for text, says := range map[string]string{`{"version": 2, "entries": {}}`: "format 2, and needs a newer", "{}": "is damaged", `{"version": 1`: "is damaged"} {
		p := newProject(t, nil)
		p.install("roo")
		r, err := openReceipt(p.launch.TongsHome, p.client("roo"), p.place)
		must(t, err)
		must(t, os.WriteFile(r.path, []byte(text), 0o600))
		p.refuses("roo", says)
	}
}

func TestInspectNamesEachFault(t *testing.T) {
	const settings = ".claude/settings.json"
	for want, spoil := range map[string]func(*project){
		"which is not a program": func(p *project) { p.replace(".mcp.json", `"command": "`, `"command": "gone`) },
		"names another TONGS_HOME": func(p *project) {
			p.replace(settings, "hook claude", "hook claude --home "+filepath.ToSlash(t.TempDir()))
		},
		"line 1 is not valid JSON":    func(p *project) { p.replace(".mcp.json", "{", "{,") },
		"switches all hooks off":      func(p *project) { p.replace(settings, "{", `{"disableAllHooks": true,`) },
		"the PostToolUse hook is not": func(p *project) { p.replace(settings, "PostToolUse", "Stop") },
		"names another workspace":     func(p *project) { p.replace(".mcp.json", `"."`, strconv.Quote(t.TempDir())) },
	} {
		p := newProject(t, nil)
		p.install("claude")
		spoil(p)
		wantIn(t, p.problems(), want, "tongs init claude")
	}
	if found := Inspect(newProject(t, inUse["claude"]).place, t.TempDir()); found != nil {
		t.Errorf("found %+v where Tongs is not registered", found)
	}
}

func TestInspectSeesTheClaudePlugin(t *testing.T) {
	p := newProject(t, tree{"~/.claude/settings.json": `{"enabledPlugins": {"tongs@tongs": true}}`, ".claude/settings.json": `{"disableAllHooks": true}`})
	t.Setenv("PATH", t.TempDir())
	wantIn(t, p.problems(), "not on PATH", "switches all hooks off")
	p.write(".claude/settings.local.json", `{"enabledPlugins": {"tongs@tongs": false}}`)
	if found := Inspect(p.place, p.launch.TongsHome); found != nil {
		t.Errorf("found %+v where the plugin is off", found)
	}
}

func TestWhatIsWrittenNamesNoPathOfThisMachine(t *testing.T) {
	for _, c := range all {
		p := newProject(t, nil)
		p.launch.OnPath, p.launch.Ambient, p.launch.TongsHome = true, own, p.place.path("~/.config/tongs")
		p.install(c.Name)
		for name, text := range p.files() {
			if !inHome(name) {
				wantNotIn(t, text, p.place.Workspace, p.place.Home, p.launch.Program)
			}
		}
	}
}

func TestAnEntryWithPathsLosesThem(t *testing.T) {
	p := newProject(t, tree{
		".mcp.json":             `{"mcpServers": {"tongs": {"command": "/opt/t", "args": ["serve", "--workspace", "/opt/w"], "env": {"TONGS_HOME": "/opt/h"}}}}`,
		".claude/settings.json": `{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "/opt/t hook claude --home /opt/h --workspace /opt/w"}]}]}}`,
	})
	p.launch.OnPath = true
	p.install("claude")
	wantNotIn(t, fmt.Sprint(p.files()), "/opt/", `"Bash"`)
}

func TestClientsAreFoundByTheirProgramsAndFiles(t *testing.T) {
	p := newProject(t, tree{"GEMINI.md": "", ".vscode/settings.json": "{}", "~/bin/codex": "", "~/bin/codex.exe": ""})
	must(t, os.Chmod(p.place.path("~/bin/codex"), 0o700))
	t.Setenv("PATH", p.place.path("~/bin"))
	if found := Found(p.place); len(found) != 2 || found[0].Name != "codex" || found[1].Name != "gemini" {
		t.Errorf("found %+v", found)
	}
}
