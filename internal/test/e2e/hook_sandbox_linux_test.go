//go:build integration

package e2e

import (
	"strings"
	"testing"
)

// A client that runs in the sandbox still calls the hook, which cannot see Tongs' home there.
func TestHookAnswersInsideTheSandbox(t *testing.T) {
	u := newUser(t)
	u.store("api")
	said := u.tongs(`{"hook_event_name":"PostToolUse","tool_response":{"stdout":"ok"}}`,
		"run", "--sandbox", "--", binary(t, "cmd/tongs"), "hook", "claude", "--home", u.tongsHome(), "--workspace", u.workspace)
	if strings.TrimSpace(said) != "{}" {
		t.Errorf("it said %s", said)
	}
}
