//go:build integration

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testmoto"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/runner"
)

// moto refuses even boto3's signature for a key with +, = or an accent, and for a
// slash in a query. Package sigv4 tests those.
func TestSigV4AgainstMoto(t *testing.T) {
	moto, u := testmoto.Start(t), newUser(t)
	binary(t, "cmd/tongs-plugin-aws")
	u.secrets["parent"] = moto.SecretAccessKey
	u.configure(fmt.Sprintf(`
[resolvers.aws]
plugin = "aws"
region = %q
endpoint = %q
access_key_id = %q
secret_access_key = "{{local://sts}}"
roles.agent = { arn = %q, scope = "deploy" }
`, testmoto.Region, moto.URL, moto.AccessKeyID, testmoto.RoleARN))
	add := func(stdin, name, service string, flags ...string) {
		u.tongs(stdin, append([]string{"service", "add", name, "--base-url", moto.URL, "--region", testmoto.Region, "--aws-service", service}, flags...)...)
	}
	add(moto.SecretAccessKey, "sts", "sts", "--access-key-id", moto.AccessKeyID)
	add(testsecret.New("wrong"), "wrong", "sts", "--access-key-id", moto.AccessKeyID)
	add("", "s3", "s3", "--secret", "aws://agent")

	s := u.serveApproving()
	const identity, form = "Action=GetCallerIdentity&Version=2011-06-15", "application/x-www-form-urlencoded"
	for _, c := range []struct {
		service, method, path, kind, body string
		status                            int
		want                              string
	}{
		{"sts", "POST", "/", form, identity, 200, testmoto.UserARN},
		{"wrong", "POST", "/", form, identity, 403, "SignatureDoesNotMatch"},
		{"s3", "PUT", "/reports", "", "", 200, ""},
		{"s3", "PUT", "/reports/2026/plain.txt", "text/plain", "some text", 200, ""},
		{"s3", "GET", "/reports/2026%2Fplain.txt", "", "", 200, "some text"},
		{"s3", "PUT", "/reports/a b.txt", "text/plain", "more text", 200, ""},
		{"s3", "GET", "/reports/a%20b.txt", "", "", 200, "more text"},
		{"s3", "GET", "/reports?prefix=a+b%2B&list-type=2", "", "", 200, "<KeyCount>0<"},
		{"s3", "GET", "/reports?prefix=a b&list-type=2", "", "", 200, "<KeyCount>1<"},
		{"s3", "DELETE", "/reports/2026/plain.txt", "", "", 204, ""},
	} {
		args := map[string]any{"service": c.service, "method": c.method, "path": c.path}
		if c.body != "" {
			args["body"], args["headers"] = c.body, map[string]string{"Content-Type": c.kind}
		}
		text, err := json.Marshal(args)
		must(t, err)
		if got := result[runner.CallResult](s, "api_call", string(text)); got.Status != c.status || !strings.Contains(got.Body, c.want) {
			t.Errorf("%s %s %s: got %d %s", c.service, c.method, c.path, got.Status, got.Body)
		}
	}
}
