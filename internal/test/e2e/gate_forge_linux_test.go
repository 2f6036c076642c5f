//go:build integration

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestACommitByTheAPIAsksOnlyOnTheDefaultBranch(t *testing.T) {
	u := newProxyUser(t)
	var changes transcript
	u.standInFor(u.demanding(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method != http.MethodGet {
			fmt.Fprintln(&changes, req.URL.Path)
		} else if req.URL.Path == "/repos/acme/shop" {
			fmt.Fprint(w, `{"default_branch": "trunk"}`)
		}
	})), "api.github.com")
	u.tongs(u.key, "service", "add", "github", "--commands", "gh")
	commit := func(repository, body string) string {
		return fmt.Sprintf(`{"service": "github", "method": "PUT", "path": "/repos/acme/%s/contents/a", "body": %s}`, repository, body)
	}
	u.session = u.serve()
	u.stopped("api_call", commit("shop", `{"branch": "trunk"}`), "rule critical")
	u.stopped("api_call", commit("shop", `{"message": "a"}`), "rule critical")
	u.stopped("api_call", commit("silent", `{"branch": "fix"}`), "rule critical")
	u.runs("api_call", commit("shop", `{"branch": "fix"}`)) // the questions about the branch brought no label

	u.session = u.serve()
	u.want("", "gh", "api", "-X", "PUT", "repos/acme/shop/contents/b", "-f", "branch=fix")
	if got := u.try("gh", "api", "-X", "PUT", "repos/acme/shop/contents/c", "-f", "branch=trunk"); !strings.Contains(got.Stdout+got.Stderr, "rule critical") {
		t.Errorf("got %+v", got)
	}
	if got := changes.String(); got != "/repos/acme/shop/contents/a\n/repos/acme/shop/contents/b\n" {
		t.Errorf("the server saw %q", got)
	}
}
