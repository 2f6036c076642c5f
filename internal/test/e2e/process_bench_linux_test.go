//go:build integration

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/local"
)

// These benchmarks time whole processes of tongs, and report the median.

// A benchHome has 100 secrets, a service that is never called, and a workspace with a .env.
type benchHome struct{ program, home, workspace string }

func newBenchHome(b *testing.B) benchHome {
	h := benchHome{binary(b, "cmd/tongs"), b.TempDir(), b.TempDir()}
	var opts local.Options
	must(b, opts.KeyStorage.UnmarshalText([]byte("file")))
	must(b, os.WriteFile(filepath.Join(h.home, "config.toml"), []byte("services.github = { template = 'github', secret = 'local://s0' }"), 0o600))
	must(b, os.WriteFile(filepath.Join(h.workspace, ".env"), []byte("KEY="+testsecret.New("0")), 0o600))
	store := local.New(h.home, opts)
	for i := range 100 {
		must(b, store.Store(b.Context(), ref.MustParse(fmt.Sprint("local://s", i)), resolver.NewSecret(testsecret.New(fmt.Sprint(i)))))
	}
	return h
}

func (h benchHome) time(b *testing.B, name, stdin, want string, args ...string) {
	b.Run(name, func(b *testing.B) {
		var times []time.Duration
		for b.Loop() {
			cmd := exec.Command(h.program, args...)
			cmd.Dir, cmd.Stdin = h.workspace, strings.NewReader(stdin)
			cmd.Env = []string{"HOME=" + h.home, "TONGS_HOME=" + h.home, "TONGS_KEY_STORAGE=file", "PATH=" + os.Getenv("PATH")}
			start := time.Now()
			out, err := cmd.CombinedOutput()
			if times = append(times, time.Since(start)); err != nil || !strings.Contains(string(out), want) {
				b.Fatalf("%v: %.200s", err, out)
			}
		}
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
	})
}

func BenchmarkHook(b *testing.B) {
	h := newBenchHome(b)
	log := strings.Repeat(`ok  example.com/pkg 0.01s\n`, 1200)
	for _, c := range []struct{ name, event, want string }{
		{"allow", `"PreToolUse","tool_input":{"command":"go test ./... 2>&1 | tail -n 20"}`, "{}"},
		{"stop", `"PreToolUse","tool_input":{"command":"cat .env"}`, "is blocked"},
		{"mask", `"PostToolUse","tool_response":{"stdout":"` + log + testsecret.New("7") + `"}`, "[hidden:local://s7]"},
	} {
		h.time(b, c.name, `{"hook_event_name":`+c.event+`}`, c.want, "hook", "claude", "--home", h.home, "--workspace", h.workspace)
	}
}

func BenchmarkRun(b *testing.B) {
	h := newBenchHome(b)
	run := func(name string, flags ...string) {
		h.time(b, name, "", "ran", slices.Concat([]string{"run"}, flags, []string{"--", "echo", "ran"})...)
	}
	run("plain")
	run("service", "--service", "github")
	run("sandbox", "--service", "github", "--sandbox")
	for i := range 20_000 {
		dir := filepath.Join(h.workspace, fmt.Sprint(i/100))
		must(b, os.MkdirAll(dir, 0o700))
		must(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".go")), nil, 0o600))
	}
	run("sandbox among 20,000 files", "--service", "github", "--sandbox")
}
