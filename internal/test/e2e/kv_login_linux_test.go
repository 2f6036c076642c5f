//go:build integration

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testdb"
	"github.com/tongs/tongs/internal/test/testmoto"
	"github.com/tongs/tongs/internal/test/testvault"
	"github.com/tongs/tongs/runner"
)

func TestAKVSecretIsAWholeCredential(t *testing.T) {
	u := newTeamUser(t)
	db, moto := testdb.Start(t, testdb.Postgres, testdb.Options{}), testmoto.Start(t)
	u.secrets["db"], u.secrets["aws"] = db.AdminPassword, moto.SecretAccessKey
	u.vault.Put(t, "team/db", map[string]any{"username": db.AdminUser, "password": db.AdminPassword})
	u.vault.Put(t, "team/aws", map[string]any{"access_key_id": moto.AccessKeyID, "secret_access_key": moto.SecretAccessKey})
	u.signIn("BAO_TOKEN", u.vault.Token(t, testvault.Grant{Policy: readTeam}))
	u.configure(u.config + fmt.Sprintf(`
[services.sts]
base_url = %q
sigv4 = { credential = "vault://team/aws", region = %q, service = "sts" }
`, moto.URL, testmoto.Region))
	u.tongs("", "database", "add", "app", "--url", db.URL, "--credential", "vault://team/db")

	s := u.serveApproving()
	rows := result[struct{ Rows [][]string }](s, "db_query", fmt.Sprintf(`{"database": "app", "query": "SELECT $1", "params": [%q]}`, db.AdminPassword)).Rows
	if fmt.Sprint(rows) != "[[[hidden:vault://team/db#password]]]" {
		t.Errorf("got %q", rows)
	}
	got := result[runner.CallResult](s, "api_call", `{"service": "sts", "method": "POST", "path": "/",
		"headers": {"Content-Type": "application/x-www-form-urlencoded"}, "body": "Action=GetCallerIdentity&Version=2011-06-15"}`)
	if !strings.Contains(got.Body, testmoto.UserARN) {
		t.Errorf("got %d %s", got.Status, got.Body)
	}
}
