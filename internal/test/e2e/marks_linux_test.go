//go:build integration

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tongs/tongs/runner"
)

// serveMarked serves replies by path as the service house, which the command sh may reach at the URL.
func serveMarked(t *testing.T, u *user, marks string, replies map[string]string) (_ *session, url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprint(w, replies[req.URL.Path])
	}))
	t.Cleanup(server.Close)
	u.store("key")
	u.configure(fmt.Sprintf(`[services.house]
base_url = %q
headers = { X-Key = "{{local://key}}" }
trusted = true
routes = [{ match = ["* /**"], %s }]
[commands.sh]
services = ["house"]`, server.URL, marks))
	return u.serve(), server.URL
}

func (s *session) prints(script string) string {
	s.t.Helper()
	return result[runner.ExecResult](s, "exec", fmt.Sprintf(`{"command": "sh", "args": ["-c", %q]}`, script)).Stdout
}

func TestACommandGetsAMarkedFieldButCannotPrintIt(t *testing.T) {
	u := newUser(t)
	filler := `"` + strings.Repeat("filler ", 1<<20) + `"`
	replies := map[string]string{
		"/new":   fmt.Sprintf(`{"doors":[{"id":"front","opens":%q}]}`, u.secret("new")),
		"/first": fmt.Sprintf(`{"doors":{"opens":%q},"rest":%s}`, u.secret("first"), filler),
		"/last":  fmt.Sprintf(`{"rest":%s,"doors":{"opens":%q}}`, filler, u.secret("last")),
		"/later": fmt.Sprintf(`{"doors":{"opens":%q}}`, u.secret("later")),
	}
	s, url := serveMarked(t, u, `secrets = ["doors/opens"]`, replies)
	wantIn(t, s.prints("curl -s -X POST "+url+`/new | tee saved | cut -d'"' -f6,10`), `front"[hidden:found://1-opens]`)
	wantIn(t, s.prints("curl -s "+url+"/first | head -c 100"), `{"opens":"[hidden:found://2-opens]"}`)
	wantIn(t, s.prints("curl -s "+url+"/last"), `{"opens":"[hidden:found://3-opens]"}`)

	id := s.startScript("curl -s "+url+"/later; echo; sleep 600", "")
	wantIn(t, s.follow(id, "wait", "opens").Stdout, `{"opens":"[hidden:found://4-opens]"}`)
	s.follow(id, "stop", "")

	s.prints("curl -s " + url + "/new >>saved")
	shown, _ := s.call("read_file", `{"path": "saved"}`)
	wantIn(t, shown, "[hidden:found://1-opens]")
	path := filepath.Join(u.workspace, "saved")
	if saved, err := os.ReadFile(path); string(saved) != replies["/new"]+replies["/new"] {
		t.Errorf("the command got %s, %v", saved, err)
	}
	must(t, os.Remove(path))
}

func TestMarksApplyToXMLAndAliases(t *testing.T) {
	for _, way := range []string{"api_call", "exec"} {
		u := newUser(t)
		s, url := serveMarked(t, u, `secrets = ["**/door/opens"], public = ["**/api_key"]`, map[string]string{
			"/xml":     fmt.Sprintf(`<Reply><Door><Id>front</Id><Opens>%s</Opens></Door></Reply>`, u.secret("xml")),
			"/graphql": fmt.Sprintf(`{"data":{"d":{"id":"front","o":%q,"api_key":%q}}}`, u.secret("alias"), u.secret("as public")),
		})
		const query = `{"query":"{ d: door { id o: opens api_key: password } }"}`
		for _, path := range []string{"/xml", "/graphql"} {
			var got string
			if way == "exec" {
				got = s.prints("curl -s -H 'Content-Type: application/json' -d '" + query + "' " + url + path)
			} else {
				got = result[runner.CallResult](s, way, fmt.Sprintf(`{"service": "house", "method": "POST", "path": %q, "body": %s}`, path, query)).Body
			}
			wantIn(t, got, "front", "[hidden:")
			for _, secret := range u.secrets {
				wantNotIn(t, got, secret)
			}
		}
	}
}
