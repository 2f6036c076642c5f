package sandbox_test

import (
	"os"
	"testing"

	"go.uber.org/goleak"

	"github.com/tongs/tongs/internal/test/testsignal"
	"github.com/tongs/tongs/runner/sandbox"
)

// probes are what the test binary can do as a sandboxed command, by first argument.
var probes = map[string]func(args []string){}

func TestMain(m *testing.M) {
	sandbox.Init()
	if len(os.Args) > 1 && probes[os.Args[1]] != nil {
		probes[os.Args[1]](os.Args[2:])
		return
	}
	testsignal.Unignore()
	goleak.VerifyTestMain(m)
}
