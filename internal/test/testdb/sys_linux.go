package testdb

import (
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// endWithParent covers a test that panics or times out, and so runs no cleanup.
func endWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}

// handOver gives the folder and the commands to another user, as PostgreSQL refuses root.
func (s *Server) handOver(t testing.TB, name string, command commander) commander {
	t.Helper()
	account, err := user.Lookup(name)
	must(t, err)
	uid, err := strconv.Atoi(account.Uid)
	must(t, err)
	gid, err := strconv.Atoi(account.Gid)
	must(t, err)
	must(t, filepath.WalkDir(s.dir, func(path string, _ fs.DirEntry, _ error) error { return os.Chown(path, uid, gid) }))
	return func(name string, args ...string) *exec.Cmd {
		cmd := command(name, args...)
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		return cmd
	}
}
