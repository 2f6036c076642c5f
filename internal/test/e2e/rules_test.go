package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
)

func TestFileToolsAndTheHookHideWhatCustomRulesFind(t *testing.T) {
	u, value := newUser(t), "ZZ-"+testsecret.From("ticket", "0123456789", 6)
	must(t, os.WriteFile(filepath.Join(u.workspace, "notes.txt"), []byte("ticket "+value), 0o600))
	must(t, os.WriteFile(filepath.Join(u.workspace, ".env"), []byte("TICKET="+value), 0o600))
	hookDenies := func() bool {
		const read = `{"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"file_path": ".env"}}`
		return strings.Contains(u.tongs(read, "hook", "claude"), `"deny"`)
	}
	u.says(value, "call", "read_file", `{"path": "notes.txt"}`)
	if hookDenies() {
		t.Error("the built-in rules find the value")
	}

	u.configure("[scanner]\nenabled = false\nrules = 'rules.toml'\n") // which only removes the tool
	must(t, os.WriteFile(filepath.Join(u.tongsHome(), "rules.toml"), []byte("[[rules]]\nid = 'ours'\nregex = 'ZZ-[0-9]{6}'\n"), 0o600))
	u.says(`ticket \[hidden:ours\]`, "call", "read_file", `{"path": "notes.txt"}`)
	u.says(`ticket \[hidden:ours\]`, "call", "--toolsets", "read", "grep", `{"pattern": "ticket"}`)
	if out := u.refusal("call", "read_file", `{"path": ".env"}`); strings.Contains(out, value) || !hookDenies() {
		t.Errorf("a dotenv file with such a value is not blocked: %s", out)
	}
}
