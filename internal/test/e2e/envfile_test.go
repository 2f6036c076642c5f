package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnEnvFileCannotSendASecretToAnotherHost(t *testing.T) {
	u := newUser(t)
	u.store("db")
	u.configure("[commands.git]\nsecrets = ['local://db']\n")
	const call = `{"command": "git", "args": ["--version"], "env_file": "db.env"}`
	const local = "PGPASSWORD={{local://db}}\nPGHOST=localhost\n"
	u.plant("db.env", local)
	u.tongs("", "call", "exec", call)
	must(t, os.WriteFile(filepath.Join(u.workspace, "db.env"), []byte(local+"PGHOST=example.com\n"), 0o600))
	if said := u.refusal("call", "exec", call); !strings.Contains(said, "PGHOST decides where the secret") {
		t.Error(said)
	}
}
