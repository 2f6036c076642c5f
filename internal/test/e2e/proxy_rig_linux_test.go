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
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tongs/tongs/runner"
)

// A proxyUser has the secret local://key, and commands that get only stand-ins for it.
type proxyUser struct {
	*user
	key     string
	sandbox bool
	*session
}

// inAndOutOfSandbox runs test with commands that are sandboxed, and with ones that are not.
func inAndOutOfSandbox(t *testing.T, test func(*testing.T, *proxyUser)) {
	for name, sandbox := range map[string]bool{"open": false, "sandboxed": true} {
		t.Run(name, func(t *testing.T) {
			u := newProxyUser(t)
			u.sandbox = sandbox
			test(t, u)
		})
	}
}

func newProxyUser(t *testing.T) *proxyUser {
	u := newUser(t)
	u.env = append(u.env, "PATH=/usr/bin:/bin") // the system's clients, not a version manager's
	return &proxyUser{user: u, key: u.store("key")}
}

// serveTLS returns the URL of a server that is known by name, and the file of its certificate.
func serveTLS(t *testing.T, name string, handler http.Handler) (url, caFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), DNSNames: []string{"localhost"}, IPAddresses: []net.IP{{127, 0, 0, 1}}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	caFile = filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))

	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.TLS = true, &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "127.0.0.1", name, 1), caFile
}

// demanding answers 401 unless a request has the key, as a bearer token or a password.
func (u *proxyUser) demanding(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		if _, password, _ := req.BasicAuth(); password != u.key && req.Header.Get("Authorization") != "Bearer "+u.key {
			http.Error(w, "no key", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, req)
	}
}

// start sets up the service api with further keys, lets programs use it, and starts a server.
func (u *proxyUser) start(url, caFile, keys string, programs ...string) {
	const noGate = "[gate]\nmode = 'off'\n" // it would ask a person about each command after the first
	u.configure(noGate + fmt.Sprintf("[services.api]\nbase_url = %q\nca_file = %q\n%s\n", url, caFile, keys))
	for _, program := range programs {
		u.tongs("", "command", "add", program, "--service", "api", fmt.Sprint("--sandbox=", u.sandbox))
	}
	u.session = u.serve()
}

func (u *proxyUser) try(program string, args ...string) runner.ExecResult {
	u.user.t.Helper()
	arguments, err := json.Marshal(struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
	}{program, args})
	must(u.user.t, err)
	return result[runner.ExecResult](u.session, "exec", string(arguments))
}

// want runs a command that must succeed, and print text.
func (u *proxyUser) want(text, program string, args ...string) {
	u.user.t.Helper()
	if got := u.try(program, args...); got.ExitCode != 0 || !strings.Contains(got.Stdout, text) {
		u.user.t.Fatalf("%s %q: got %+v, want %q", program, args, got, text)
	}
}

func (u *proxyUser) put(name, content string) {
	must(u.user.t, os.WriteFile(filepath.Join(u.workspace, name), []byte(content), 0o600))
}

func (u *proxyUser) content(name string) string {
	content, err := os.ReadFile(filepath.Join(u.workspace, name))
	must(u.user.t, err)
	return string(content)
}
