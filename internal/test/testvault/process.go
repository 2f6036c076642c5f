package testvault

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"
)

// patience bounds every wait, and allows for a busy machine.
const patience = time.Minute

type process struct {
	cmd   *exec.Cmd
	ended chan struct{}
}

// serve starts a server on a free port, and returns once its log matches ready.
// It tries again, as another test may take the port first.
func serve(t testing.TB, ready *regexp.Regexp, command func(port string) *exec.Cmd) (_ *process, log []byte) {
	t.Helper()
	for range 3 {
		out, err := os.Create(filepath.Join(t.TempDir(), "log"))
		must(t, err)
		p := &process{cmd: command(FreePort(t)), ended: make(chan struct{})}
		p.cmd.Stdout, p.cmd.Stderr = out, out
		endWithParent(p.cmd)
		must(t, p.cmd.Start())
		must(t, out.Close())
		go func() { _ = p.cmd.Wait(); close(p.ended) }()
		t.Cleanup(p.stop)

		Eventually(t, filepath.Base(p.cmd.Path)+" starts", func() bool {
			ended := p.hasEnded()
			log, err = os.ReadFile(out.Name())
			must(t, err)
			return ended || ready.Match(log)
		})
		if !p.hasEnded() {
			return p, log
		}
	}
	t.Fatalf("the server does not start:\n%s", log)
	return nil, nil
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) stop() {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.ended
}

// Eventually waits for what happens in the server's own time, such as an expiry.
func Eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for began := time.Now(); !happened(); time.Sleep(25 * time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
