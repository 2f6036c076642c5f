package testmoto

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"
	"time"
)

// patience bounds every wait, and allows for a busy machine.
const patience = 2 * time.Minute

var listening = regexp.MustCompile(`Running on (http://127\.0\.0\.1:\d+)\s`)

// serve starts moto on a free port, and returns its URL.
func serve(t testing.TB) string {
	t.Helper()
	// Not one from PATH: which checks it makes depends on its version.
	_, source, _, _ := runtime.Caller(0)
	program, err := exec.LookPath(filepath.Join(source, "../../../../.tools/moto/bin/moto_server"))
	if err != nil {
		t.Fatal("moto is not in .tools: run .ci/install")
	}
	dir := t.TempDir()
	out, err := os.Create(filepath.Join(dir, "log"))
	must(t, err)
	defer out.Close()

	cmd := exec.Command(program, "--host", "127.0.0.1", "--port", "0")
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, out, out
	cmd.Env = []string{"HOME=" + dir, "TMPDIR=" + dir, "AWS_EC2_METADATA_DISABLED=true"}
	endWithParent(cmd)
	must(t, cmd.Start())
	ended := make(chan struct{})
	go func() { _ = cmd.Wait(); close(ended) }()
	t.Cleanup(func() { _ = cmd.Process.Kill(); <-ended })

	for deadline, over := time.After(patience), false; ; {
		log, err := os.ReadFile(out.Name())
		must(t, err)
		if over {
			t.Fatalf("moto does not start:\n%s", log)
		}
		if match := listening.FindSubmatch(log); match != nil {
			return string(match[1])
		}
		select {
		case <-ended:
			over = true
		case <-deadline:
			over = true
		case <-time.After(25 * time.Millisecond):
		}
	}
}
