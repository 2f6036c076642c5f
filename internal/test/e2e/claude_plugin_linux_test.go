//go:build integration

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

const claudePlugin = "deploy/claude-plugin"

func TestTheClaudePluginHoldsWhatInitWrites(t *testing.T) {
	u := newUser(t)
	u.env = []string{"HOME=" + u.home, "PATH=" + filepath.Dir(binary(t, "cmd/tongs"))} // init would name any other variable
	u.tongs("", "init", "claude")
	load := func(path ...string) (file struct{ MCPServers, Hooks any }) {
		text, err := os.ReadFile(filepath.Join(path...))
		must(t, err)
		must(t, json.Unmarshal(text, &file))
		return file
	}
	for shipped, written := range map[string]string{".mcp.json": ".mcp.json", "hooks/hooks.json": ".claude/settings.json"} {
		if got, want := load(root, claudePlugin, shipped), load(u.workspace, written); !reflect.DeepEqual(got, want) {
			t.Errorf("the plugin's %s has %v, but init writes %v", shipped, got, want)
		}
	}
}

// claudeWithPlugin has the client install the plugin from the marketplace, and then make the calls.
func (u *user) claudeWithPlugin(server string) (heard string) {
	t := u.t
	marketplace := filepath.Join(u.home, "marketplace")
	for _, dir := range []string{".claude-plugin", claudePlugin} {
		must(t, os.CopyFS(filepath.Join(marketplace, dir), os.DirFS(filepath.Join(root, dir))))
	}
	bash := func(command, want string) agentCall { return expecting("Bash", want, `{"command": %q}`, command) }
	path := filepath.Join(u.workspace, "notes.txt")
	calls := append(throughTongs(server+"__exec"),
		bash("cat notes.txt gone", `Exit code 1\n`+notes), bash("cat .env", stopped), bash("echo once >> count; wc -l count", "1 count"),
		expecting("Read", notes, `{"file_path": %q}`, path),
		expecting("Write", "would be lost", `{"file_path": %q, "content": %q}`, path, notes),
	)
	return u.drive(calls, "sh", "-ec", `
		"$0" plugin marketplace add "$1"
		"$0" plugin install tongs@tongs
		exec "$0" -p 'Go on.' --no-session-persistence --permission-mode default --allowedTools "Bash,Read,Write,$2"`,
		agentFile(t, "node_modules/@anthropic-ai/claude-code-"+npmPlatform+"/claude"), marketplace, server)
}

func TestClaudeCodeObeysThePlugin(t *testing.T) {
	const server = "mcp__plugin_tongs_tongs"
	t.Run("alone", func(t *testing.T) {
		u := newClaudeUser(t)
		for _, dir := range []string{u.repository, u.workspace} {
			must(t, os.RemoveAll(filepath.Join(dir, ".claude")))
			must(t, os.Remove(filepath.Join(dir, ".mcp.json")))
		}
		u.claudeWithPlugin(server)
		report, _ := u.command(binary(t, "cmd/tongs"), "doctor").Output() // it may find other faults
		wantIn(t, string(report), "Claude Code has Tongs in "+filepath.Join(u.home, ".claude", "settings.json"))
	})
	t.Run("beside init", func(t *testing.T) {
		if heard := newClaudeUser(t).claudeWithPlugin("mcp__tongs"); strings.Contains(heard, server) {
			t.Error("the model was offered each tool twice")
		}
	})
}
