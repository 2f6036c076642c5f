//go:build integration

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testvault"
)

// diagnosed runs tongs doctor, and returns a check's findings, of which each must have the status.
func (u *user) diagnosed(check string, status string, detail string) (found []diagnosis) {
	u.t.Helper()
	found, err := u.diagnose(check)
	if (err != nil) != (status == "problem") {
		u.t.Errorf("it ended with %v: %+v", err, found)
	}
	if len(found) == 0 || slices.ContainsFunc(found, func(f diagnosis) bool {
		return f.Status != status || !strings.Contains(f.Detail, detail) || status == "problem" && f.Fix == ""
	}) {
		u.t.Fatalf("%s: want %s with %q, got %+v", check, status, detail, found)
	}
	return found
}

func TestDoctorsFixesMendPermissions(t *testing.T) {
	u := newUser(t)
	u.store("key")
	u.configure("")
	u.tongs("", "call", "services")
	u.diagnosed("permissions", "ok", "")

	modes := map[string]os.FileMode{".": 0o777, "config.toml": 0o666, "secrets.key": 0o644, "audit": 0o755}
	for name, mode := range modes {
		must(t, os.Chmod(filepath.Join(u.tongsHome(), name), mode))
	}
	found := u.diagnosed("permissions", "problem", "other users")
	if len(found) != len(modes) {
		t.Errorf("got %+v", found)
	}
	for _, f := range found {
		u.run("", "sh", "-c", f.Fix)
	}
	u.diagnosed("permissions", "ok", "")
}

func TestDoctorNeedsASandboxOnlyIfACommandDoes(t *testing.T) {
	u := newUser(t)
	u.diagnosed("sandbox", "ok", "")

	bin := t.TempDir()
	must(t, os.Symlink("/bin/sh", filepath.Join(bin, "sh")))
	u.env = append(u.env, "PATH="+bin)
	u.diagnosed("sandbox", "skipped", "bubblewrap")
	u.configure("[commands.sh]\nsandbox = true\n")
	u.diagnosed("sandbox", "problem", "bubblewrap")
}

func TestDoctorAndAVault(t *testing.T) {
	u := newTeamUser(t)
	before := u.env
	u.signIn("BAO_TOKEN", u.vault.Token(t, testvault.Grant{Policy: readTeam}))
	u.diagnosed("resolvers", "ok", "vault: ")
	if n := u.vault.Reads(t, "secret/data/team/api"); n != 0 {
		t.Errorf("it read the secret %d times", n)
	}
	u.vault.Revoke(t, u.secrets["BAO_TOKEN"])
	u.diagnosed("resolvers", "problem", "vault: ")

	wrapping, _ := u.vault.Wrapped(t, testvault.Grant{Policy: readTeam})
	u.env = before
	u.signIn("BAO_WRAPPING_TOKEN", wrapping)
	u.diagnosed("resolvers", "skipped", "wrapping token")
	u.serve().wantKeyUsed()
}

func TestDoctorReadsTheGateInRedis(t *testing.T) {
	f := newFleet(t)
	f.configure(f.config)
	f.reach(f.addReplica(), f.mint("ada")).stopped("api_call", apiCall("chat", "DELETE", "/messages"))
	f.diagnosed("gate", "ok", "`tongs approve`: 1")
	f.redis.Exec(t, "ACL SETUSER default -@read -@scripting")
	f.diagnosed("gate", "problem", "NOPERM")
	f.redis.Exec(t, "ACL SETUSER default +@all")

	wrapping, _ := f.vault.Wrapped(t, testvault.Grant{Policy: readTeam})
	f.env = append(f.env, "BAO_TOKEN=", "BAO_WRAPPING_TOKEN="+wrapping)
	f.diagnosed("gate", "skipped", "wrapping token")
	f.says("waiting", "approve", "list") // the token is unspent
}

func TestDoctorMissesTheRemoteGatesSecret(t *testing.T) {
	u := newUser(t)
	u.configure("[gate]\nsecret = 'local://gate'\nurl = " + inJSON(newTarget(u, nil).url))
	u.diagnosed("references", "problem", "[gate] needs local://gate")
}
