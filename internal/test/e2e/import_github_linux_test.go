//go:build integration

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// standInFor makes handler answer for hosts. The user's programs get a proxy on
// loopback that leads every connection there, so no name is ever looked up.
func (u *user) standInFor(handler http.Handler, hosts ...string) {
	t := u.t
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), DNSNames: hosts}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	caFile := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	server.StartTLS()
	t.Cleanup(server.Close)

	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close() //nolint:errcheck // the tunnel is over
		far, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
		if err != nil {
			return
		}
		defer far.Close() //nolint:errcheck // the tunnel is over
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go io.Copy(client, far) //nolint:errcheck // it ends when either side does
		_, _ = io.Copy(far, client)
	}))
	t.Cleanup(proxy.Close)
	u.env = append(u.env, "HTTPS_PROXY="+proxy.URL, "HTTP_PROXY="+proxy.URL, "SSL_CERT_FILE="+caFile)
}

// fakeGitHub serves the repositories in dir, and as much GraphQL as gh needs to
// read an issue and open a pull request, which it notes in opened.
func fakeGitHub(dir string, opened *transcript) http.Handler {
	const repository = `"id": "R1", "name": "shop", "owner": {"login": "acme"}, "viewerPermission": "WRITE", "defaultBranchRef": {"name": "main"}`
	mux := http.NewServeMux()
	mux.Handle("github.com/", gitBackend(dir))
	mux.HandleFunc("POST api.github.com/graphql", func(w http.ResponseWriter, req *http.Request) {
		var body struct {
			Query     string
			Variables struct {
				Input struct{ Title, HeadRefName string }
			}
		}
		_ = json.NewDecoder(req.Body).Decode(&body)
		data := `"repository": {` + repository + `}`
		switch {
		case strings.Contains(body.Query, "createPullRequest"):
			fmt.Fprintln(opened, body.Variables.Input.HeadRefName+":", body.Variables.Input.Title)
			data = `"createPullRequest": {"pullRequest": {"id": "P1", "url": "https://github.com/acme/shop/pull/8"}}`
		case strings.Contains(body.Query, "issueOrPullRequest"):
			data = `"repository": {"hasIssuesEnabled": true, "issue": {"__typename": "Issue", "number": 7, "title": "The total is wrong"}}`
		case strings.Contains(body.Query, "pullRequests("):
			data = `"repository": {"pullRequests": {"nodes": []}}`
		case strings.Contains(body.Query, "repo_000"):
			data = `"viewer": {"login": "ada"}, "repo_000": {` + repository + `}`
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"data": {`+data+`}}`)
	})
	return mux
}

// The service is the shipped template, and git and gh are the real programs.
func TestFromAnIssueToAPullRequest(t *testing.T) {
	u, remote := newProxyUser(t), t.TempDir()
	var opened transcript
	u.standInFor(u.demanding(fakeGitHub(remote, &opened)), "github.com", "api.github.com")
	bare := filepath.Join(remote, "acme", "shop.git")
	u.run("", "git", "init", "--bare", "--initial-branch=main", bare)
	u.run("", "sh", "-ec", `git config --global user.name Ada; git config --global user.email ada@example.com
		git init --initial-branch=main; git commit --allow-empty -m Start; git push "$0" main
		git remote add origin https://github.com/acme/shop.git`, bare)

	u.tongs(u.key, "service", "add", "github", "--commands", "git,gh")
	person := choosing("task")
	u.session = u.serveTo(person.client())
	u.want("The total is wrong", "gh", "issue", "view", "7", "--json", "title")
	person.wasAsked(u.user, 0)
	u.want("", "git", "fetch")
	u.want("", "git", "switch", "-c", "fix")
	u.put("total.txt", "42\n")
	u.want("", "git", "add", "total.txt")
	u.want("", "git", "commit", "-m", "Mend the total")
	u.want("", "git", "push", "-u", "origin", "fix")
	u.want("/acme/shop/pull/8", "gh", "pr", "create", "--fill")
	person.wasAsked(u.user, 1)

	if got := u.run("", "git", "-C", bare, "show", "fix:total.txt"); got != "42\n" || opened.String() != "fix: Mend the total\n" {
		t.Errorf("pushed %q, and opened %q", got, &opened)
	}
	for _, arguments := range []string{`"gh", "args": ["auth", "token"]`, `"git", "args": ["credential", "fill"]`} {
		if text, failed := u.call("exec", `{"command": `+arguments+`}`); !failed {
			t.Errorf("%s ran: %s", arguments, text)
		}
	}
}
