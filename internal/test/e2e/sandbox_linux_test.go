//go:build integration

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/runner"
)

// A boxedUser has the service api, and two shells for an agent: boxed, which is
// sandboxed, and loose, which is not and may be given the key.
type boxedUser struct {
	*user
	api, second string // the service's URL, and that of a server that was not listed
}

func newBoxedUser(t *testing.T) boxedUser {
	u := boxedUser{user: newUser(t)}
	u.api = carelessAPI(u.user, u.store("key"))
	second := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the second server was reached")
	}))
	t.Cleanup(second.Close)
	u.second = second.URL
	u.env = append(u.env, "DEPLOY_TOKEN="+u.secret("variable"))
	writeIn(t, u.workspace, ".env", "DB_PASSWORD="+testsecret.New("dotenv")+"\n")
	writeIn(t, u.home, ".netrc", "private\n")
	u.configureWith("")
	return u
}

func (u boxedUser) configureWith(more string) {
	u.configure(fmt.Sprintf(`
gate.mode = "off" # or it would ask about every command that follows a reply

[services.api]
base_url = %q
headers = { X-Api-Key = "{{local://key}}" }
env = ["API_KEY"]

[commands.boxed]
path = "/bin/sh"
services = ["api"]
sandbox = true

[commands.loose]
path = "/bin/sh"
secrets = ["local://key"]
inherit = ["DEPLOY_TOKEN"]
%s`, u.api, more))
}

// lookAround is a script that names what it can reach. In a sandbox, that is nothing.
func (u boxedUser) lookAround() string {
	return fmt.Sprintf(`{ ls %q >/dev/null && echo store; cat ~/.netrc; cat .env >/dev/null && echo dotenv; `+
		`test -n "$DEPLOY_TOKEN" && echo variable; curl -sf %s && echo proxied; `+
		`curl -sf --noproxy '*' %[2]s && echo direct; echo looked; } 2>/dev/null`, u.tongsHome(), u.second)
}

func scriptFor(command, script string) string {
	arguments, _ := json.Marshal(map[string]any{"command": command, "args": []string{"-c", script}})
	return string(arguments)
}

func (s *session) wantScript(command, script, want string) {
	s.t.Helper()
	if got := result[runner.ExecResult](s, "exec", scriptFor(command, script)); got.Stdout != want {
		s.t.Errorf("%s: got %+v, want %q", script, got, want)
	}
}

// serveInside connects a client to a tongs serve that an agent has started in its sandbox.
func (u boxedUser) serveInside() *session {
	cmd := u.command(binary(u.t, "cmd/tongs"), "run", "--sandbox", "--", "sh", "-c", "tongs serve --workspace /")
	cmd.Stderr = &u.heard
	transport := &mcp.LoggingTransport{Transport: &mcp.CommandTransport{Command: cmd}, Writer: &u.heard}
	client, err := mcp.NewClient(&mcp.Implementation{Name: "e2e"}, nil).Connect(u.t.Context(), transport, nil)
	must(u.t, err)
	u.t.Cleanup(func() { must(u.t, client.Close()) })
	return &session{ClientSession: client, t: u.t}
}

func TestSandboxedExec(t *testing.T) {
	u := newBoxedUser(t)
	s := u.serve()
	s.wantScript("boxed", "curl -s "+u.api+"/me", "your key is "+hidden)
	s.wantScript("boxed", `test -n "$API_KEY" && env >variables && echo saved`, "saved\n") // which is searched for leaks
	s.wantScript("boxed", u.lookAround(), "looked\n")
	u.second = u.api // for the same look without a sandbox, which finds the files
	s.wantScript("loose", u.lookAround(), "store\nprivate\ndotenv\nvariable\nlooked\n")

	s.refuses("exec", scriptFor("boxed", "echo run >.envrc"), `".envrc" is now "set-aside-`)
	if got := result[runner.ExecResult](s, "exec", `{"command": "boxed", "args": ["-c", "echo begun; sleep 600"], "timeout_seconds": 2}`); !got.TimedOut {
		t.Errorf("%+v", got)
	}
}

func TestSandboxFollowsItsTableAndTheFirewall(t *testing.T) {
	u := newBoxedUser(t)
	for _, name := range []string{"data/set", "cache/old"} {
		must(t, os.Mkdir(filepath.Join(u.home, filepath.Dir(name)), 0o700))
		writeIn(t, u.home, name, name+"\n")
	}
	writeIn(t, u.workspace, "customers.csv", "customers\n")
	writeIn(t, u.workspace, "ports.env", "PORT=80\n") // which the firewall would serve as it is
	u.env = append(u.env, "AGENT_THEME=dark")
	const script = `cat ~/data/set ~/cache/old customers.csv ports.env; touch ~/cache/new && echo wrote; touch ~/data/new && echo wrote data; echo "$AGENT_THEME"`
	s := u.serve()
	s.wantScript("boxed", script, "customers\nPORT=80\n\n")

	u.configureWith(`
[sandbox]
read = ["~/data"]
write = ["~/cache"]
env = ["AGENT_*"]
[firewall]
enabled = false
block = ["*.csv"]`)
	s.wantScript("boxed", script, "data/set\ncache/old\nPORT=80\nwrote\n\n")
	if got := u.tongs("", "run", "--sandbox", "--", "sh", "-c", "echo $AGENT_THEME"); got != "dark\n" {
		t.Errorf("a person's command got %q", got)
	}
}

func TestSandboxReachesAListedHost(t *testing.T) {
	u := newBoxedUser(t)
	// It is the service's own host, which without --service gets no key.
	if got := u.tongs("", "run", "--sandbox", "--host", u.api, "--", "curl", "-sw", "%{http_code}", u.api); got != "401" {
		t.Errorf("got %q", got)
	}
}

func TestWithoutBubblewrapNothingRuns(t *testing.T) {
	u := newBoxedUser(t)
	u.env = append(u.env, "PATH="+t.TempDir())
	const want = "apt install bubblewrap"
	u.serve().refuses("exec", scriptFor("boxed", ": >ran"), want)
	out, err := u.command(binary(t, "cmd/tongs"), "run", "--sandbox", "--", "/bin/sh", "-c", ": >ran").CombinedOutput()
	if err == nil || !strings.Contains(string(out), want) {
		t.Errorf("got %v: %s", err, out)
	}
	if _, err := os.Stat(filepath.Join(u.workspace, "ran")); err == nil {
		t.Error("the command ran")
	}
}

func TestAContainedAgentHasTheToolsAndNeverTheStore(t *testing.T) {
	u := newBoxedUser(t)
	must(t, os.Symlink(u.tongsHome(), filepath.Join(u.workspace, "link")))
	s := u.serveInside()
	if got := result[runner.CallResult](s, "api_call", `{"service": "api", "path": "/me"}`); got.Body != "your key is "+hidden {
		t.Errorf("api_call: %+v", got)
	}
	s.wantScript("boxed", "curl -s "+u.api+"/me", "your key is "+hidden)
	s.wantScript("loose", u.lookAround(), "looked\n")
	s.refuses("exec", scriptFor("loose", "echo {{local://key}}"), "only stand-ins")
	s.refuses("exec", `{"command": "loose", "env_file": ".env"}`, "only stand-ins")
	s.refuses("exec", `{"command": "loose", "cwd": "link"}`, "cwd")
	for _, dir := range []string{u.tongsHome(), "link"} {
		for tool, path := range map[string]string{"read_file": dir + "/config.toml", "scan": dir} {
			if text, failed := s.call(tool, fmt.Sprintf(`{"path": %q}`, path)); !failed {
				t.Errorf("%s %s: %s", tool, path, text)
			}
		}
	}

	u.configureWith("[commands.later]\npath = '/bin/sh'")
	s.wantScript("later", u.lookAround(), "looked\n")
	if log := u.tongs("", "audit", "--json"); !strings.Contains(log, `"api_call"`) {
		t.Errorf("the audit log outside lacks the agent's calls:\n%s", log)
	}
}
