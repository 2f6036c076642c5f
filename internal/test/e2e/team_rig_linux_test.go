//go:build integration

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/internal/test/testdb"
	"github.com/tongs/tongs/internal/test/testvault"
)

// A replica is a running tongs serve --http.
type replica struct {
	url            string
	stdout, stderr transcript
	cmd            *exec.Cmd
	wait           func() error
	// transport reaches it, and trusts its certificate.
	transport http.RoundTripper
}

var serving = regexp.MustCompile(`serving (\S+)\n`)

func startReplica(t testing.TB, cmd *exec.Cmd) *replica {
	t.Helper()
	r := &replica{cmd: cmd, wait: sync.OnceValue(cmd.Wait), transport: &http.Transport{}}
	if cmd.Stderr = &r.stderr; cmd.Stdout == nil {
		cmd.Stdout = &r.stdout
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.end(syscall.SIGTERM) }) // the test may have killed it
	testvault.Eventually(t, "the server speaks", func() bool { return strings.HasSuffix(r.stderr.String(), "\n") })
	match := serving.FindStringSubmatch(r.stderr.String())
	if match == nil {
		t.Fatalf("the server does not start: %s", &r.stderr)
	}
	r.url = match[1]
	return r
}

// says waits for text on standard error, which may arrive after a reply.
func (r *replica) says(t *testing.T, text string) {
	t.Helper()
	testvault.Eventually(t, "the server says "+text, func() bool { return strings.Contains(r.stderr.String(), text) })
}

func (r *replica) end(signal syscall.Signal) error {
	_ = r.cmd.Process.Signal(signal) // it may have ended
	return r.wait()
}

// serveTeam starts a server on a free port. All that it writes joins u.heard.
func (u *user) serveTeam(args ...string) *replica {
	u.t.Helper()
	var r *replica
	u.t.Cleanup(func() { // after it has ended
		if r != nil {
			_, _ = io.WriteString(&u.heard, r.stdout.String()+r.stderr.String())
		}
	})
	r = startReplica(u.t, u.command(binary(u.t, "cmd/tongs"), append([]string{"serve", "--http", "127.0.0.1:0"}, args...)...))
	return r
}

// mint makes a token, which must not be seen again.
func (u *user) mint(name string, flags ...string) string {
	u.t.Helper()
	out, err := u.command(binary(u.t, "cmd/tongs"), append([]string{"token", "create", name}, flags...)...).Output()
	must(u.t, err)
	token := strings.TrimSuffix(string(out), "\n")
	u.secrets["token of "+name] = token
	return token
}

// A bearer sends a token, and notes the replies.
type bearer struct {
	http.RoundTripper
	token string
	heard io.Writer
}

func (b bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+b.token)
	reply, err := b.RoundTripper.RoundTrip(req)
	if err == nil {
		reply.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(reply.Body, b.heard), reply.Body}
	}
	return reply, err
}

// reach connects a client that would approve every call, if it were asked.
func (u *user) reach(r *replica, token string) *session {
	u.t.Helper()
	client, err := mcp.NewClient(&mcp.Implementation{Name: "e2e"}, choosing("once").client()).Connect(u.t.Context(), &mcp.StreamableClientTransport{
		Endpoint: r.url, HTTPClient: &http.Client{Transport: bearer{r.transport, token, &u.heard}}, MaxRetries: -1,
	}, nil)
	must(u.t, err)
	u.t.Cleanup(func() { _ = client.Close() }) // the server may be gone
	return &session{ClientSession: client, t: u.t}
}

func toolCall(tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": %q, "arguments": %s}}`, tool, arguments)
}

// post sends one message. It returns the status and the body, or why there are none.
func (r *replica) post(token, message string, headers ...string) string {
	req, err := http.NewRequest(http.MethodPost, r.url, strings.NewReader(message))
	if err != nil {
		return err.Error()
	}
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	for i := 0; i < len(headers); i += 2 {
		if req.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			req.Host = headers[i+1]
		}
	}
	return replyText((&http.Client{Transport: r.transport, Timeout: time.Minute}).Do(req))
}

func (r *replica) health() string {
	return replyText((&http.Client{Transport: r.transport}).Get(strings.TrimSuffix(r.url, "mcp") + "healthz"))
}

func replyText(reply *http.Response, err error) string {
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(reply.StatusCode, " ", string(body))
}

func wantMatch(t *testing.T, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		t.Errorf("want %s in:\n%.2000s", pattern, got)
	}
}

// A fleet is two replicas and their operator, each with a home of their own, as on
// three machines. They share a vault, a Redis and the clients' workspaces.
type fleet struct {
	*user
	*target
	vault      *testvault.Server
	redis      *testdb.Server
	config     string
	one, other *replica
}

const fleetConfig = `
[audit]
output = "stdout"

[state]
url = %q
password = "vault://team/redis/PASSWORD"
ca_file = %q

[resolvers.vault]
plugin = "openbao"
address = %q
dynamic = ["database/creds/*"]
`

// newFleet has the services tracker and chat. Call start.
func newFleet(t *testing.T) *fleet {
	binary(t, "cmd/tongs")
	binary(t, "cmd/tongs-plugin-openbao")
	f := &fleet{user: newUser(t), vault: testvault.Start(t, testvault.Options{}), redis: testdb.Start(t, testdb.Redis, testdb.Options{TLS: true})}
	f.target = newTarget(f.user, nil)
	f.secrets["redis"], f.secrets["vault"] = f.redis.AdminPassword, f.vault.Token(t, testvault.Grant{Policy: readTeam})
	f.vault.Put(t, "team/redis", map[string]any{"PASSWORD": f.redis.AdminPassword})
	f.vault.Put(t, "team/api", map[string]any{"KEY": f.secret("key")})
	f.env = append(f.env, "BAO_TOKEN="+f.secrets["vault"])
	f.config = fmt.Sprintf(fleetConfig, f.redis.URL, f.redis.CAFile, f.vault.Addr) +
		strings.ReplaceAll(f.service("tracker")+f.service("chat"), "local://key", "vault://team/api/KEY")
	return f
}

func (f *fleet) start() {
	f.configure(f.config)
	f.one, f.other = f.addReplica(), f.addReplica()
}

func (f *fleet) addReplica() *replica {
	machine := newUser(f.t)
	machine.secrets, machine.env = f.secrets, append(machine.env, "BAO_TOKEN="+f.secrets["vault"])
	machine.configure(f.config)
	return machine.serveTeam("--workspace", f.workspace, "--toolsets", "all")
}
