package testdb

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// patience bounds every wait, and allows for a busy machine.
const patience = time.Minute

type process struct {
	cmd   *exec.Cmd
	ended chan struct{}
}

type commander func(name string, args ...string) *exec.Cmd

func (s *Server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = s.dir, []string{"HOME=" + s.dir, "TMPDIR=" + s.dir, "LC_ALL=C", "PATH=" + os.Getenv("PATH")}
	endWithParent(cmd)
	return cmd
}

func run(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd.Path, err, out)
	}
}

// launch starts the server at s.Addr, and waits until the admin can log in.
func (s *Server) launch(t testing.TB) error {
	t.Helper()
	_, port, _ := net.SplitHostPort(s.Addr)
	log, err := os.Create(filepath.Join(s.dir, "log"))
	must(t, err)
	defer log.Close()
	p := &process{cmd: s.recipe.command(port), ended: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	must(t, p.cmd.Start())
	go func() { _ = p.cmd.Wait(); close(p.ended) }()
	s.process = p

	for limit := time.After(patience); ; {
		conn, err := s.LogIn(s.AdminUser, s.AdminPassword)
		if err == nil {
			conn.Close()
			return nil
		}
		select {
		case <-time.After(25 * time.Millisecond):
			continue
		case <-p.ended:
		case <-limit:
			p.stop(os.Kill)
		}
		said, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%s does not start: %w\n%s", s.Engine, err, said)
	}
}

func (p *process) stop(signal os.Signal) {
	if p.cmd.Process.Signal(signal) == nil {
		select {
		case <-p.ended:
		case <-time.After(patience):
		}
	}
	_ = p.cmd.Process.Kill() // it has usually ended
	<-p.ended
}
