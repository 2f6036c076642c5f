package e2e

import (
	"slices"
	"strings"
	"testing"
)

func TestHookFailsClosed(t *testing.T) {
	u := newUser(t)
	u.configure("[firewall]\nblok = []\n")
	said := u.tongs(`{"hook_event_name":"beforeShellExecution","command":"ls"}`, "hook", "cursor")
	if !strings.Contains(said, `"permission":"deny"`) || !strings.Contains(said, "line 2") {
		t.Errorf("with a bad configuration, it said %s", said)
	}
	for says, c := range map[string]struct{ args, env []string }{
		"not a client's hook event": {args: []string{"claude"}},
		"usage":                     {},
		"unknown flag":              {args: []string{"claude", "--from-a-later-version"}},
		"an absolute path":          {args: []string{"claude"}, env: []string{"TONGS_HOME=relative"}},
	} {
		cmd := u.command(binary(t, "cmd/tongs"), append([]string{"hook"}, c.args...)...)
		cmd.Env = slices.Concat(cmd.Env, c.env)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), says) {
			t.Errorf("got %v and %q, want the code that stops a call and %q", cmd.ProcessState, out, says)
		}
	}
}
