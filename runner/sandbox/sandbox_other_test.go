//go:build !linux

package sandbox_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/sandbox"
)

func TestOnlyLinuxHasASandbox(t *testing.T) {
	box, err := sandbox.New(sandbox.Config{Workspace: t.TempDir()})
	if err == nil {
		_, err = box.Enclose(t.Context(), exec.Command("true"), runner.SandboxSpec{})
	}
	if err == nil || !strings.Contains(err.Error(), "needs Linux") {
		t.Errorf("got %v", err)
	}
}
