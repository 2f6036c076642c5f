package sandbox_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/sandbox"
)

func TestMistakesInTheConfig(t *testing.T) {
	for _, tc := range []struct {
		cfg  sandbox.Config
		want string
	}{
		{sandbox.Config{Read: []string{"../data"}}, "absolute path"},
		{sandbox.Config{Write: []string{"~"}}, "absolute path"},
		{sandbox.Config{Write: []string{""}}, "absolute path"},
	} {
		_, err := sandbox.New(tc.cfg)
		if err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%+v: got %v, want an error with %q", tc.cfg, err, tc.want)
		}
	}
}

func TestNoWorkspaceIsNotTheCurrentFolder(t *testing.T) {
	box, err := sandbox.New(sandbox.Config{})
	if err == nil {
		_, err = box.Enclose(t.Context(), exec.Command("true"), runner.SandboxSpec{})
	}
	if err == nil || !strings.Contains(err.Error(), "no workspace") {
		t.Errorf("got %v", err)
	}
}
