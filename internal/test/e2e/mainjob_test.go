package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/runner"
)

const hidden = "[hidden:local://key]"

// carelessAPI answers 200 only to key, and repeats it wherever it can.
func carelessAPI(u *user, key string) (url string) {
	cookie := u.secret("cookie")
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") != key {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Set-Cookie", "sid="+cookie)
		w.Header().Set("X-Echo", key)
		fmt.Fprintf(w, "your key is %s", key)
	}))
	u.t.Cleanup(api.Close)
	return api.URL
}

// newReadyUser has the service api and the command probe, both with local://key,
// and a secret local://other that neither may use.
func newReadyUser(t *testing.T) *user {
	u := newUser(t)
	u.store("other")
	u.configure(fmt.Sprintf(`
[services.api]
base_url = %q
headers = { X-Api-Key = "{{local://key}}" }
check.path = "/me"

[commands.probe]
path = %q
secrets = ["local://key"]
accepts = ["service:api"]
cleared = ["service:api"]
`, carelessAPI(u, u.store("key")), binary(t, "internal/test/e2e/testdata/probe")))
	return u
}

func TestMainJob(t *testing.T) {
	u := newReadyUser(t)
	u.env = append(u.env, "BAO_TOKEN="+u.secret("vault token"))
	s := u.serve()

	called := result[runner.CallResult](s, "api_call", `{"service": "api", "path": "/me"}`)
	if called.Status != http.StatusOK || called.Body != "your key is "+hidden || called.Headers["X-Echo"] != hidden {
		t.Errorf("api_call: %+v", called)
	}
	ran := result[runner.ExecResult](s, "exec", `{"command": "probe", "env": {"TOKEN": "{{local://key}}"}}`)
	if ran.ExitCode != 0 || !strings.Contains(ran.Stdout, "TOKEN="+hidden+"\n") {
		t.Errorf("exec: %+v", ran)
	}
	if strings.Contains(ran.Stdout, "BAO_") || strings.Contains(ran.Stdout, "TONGS_") {
		t.Errorf("the command got the server's own variables:\n%s", ran.Stdout)
	}
	text, failed := s.call("exec", `{"command": "probe", "env": {"TOKEN": "{{local://other}}"}}`)
	if !failed || !strings.Contains(text, "may not be given local://other") {
		t.Errorf("a secret out of scope: %s", text)
	}
	s.end()
	if !strings.Contains(u.heard.String(), "your key is "+hidden) {
		t.Error("the transcript lacks the server's replies, so finding no secret in it proves nothing")
	}

	var got []string
	for line := range strings.Lines(u.tongs("", "audit", "--json")) {
		var e audit.Event
		must(t, json.Unmarshal([]byte(line), &e))
		got = append(got, fmt.Sprintf("%s: %s %v %s, masked %t", e.Tool, e.Target, e.Refs, e.Outcome, e.Masked))
	}
	want := []string{
		"api_call: api GET /me [local://key] started, masked false",
		"api_call: api GET /me [local://key] ok, masked true",
		"exec: probe [local://key] started, masked false",
		"exec: probe [local://key] ok, masked true",
		"exec: probe [local://other] refused, masked false",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("audit events (-want +got):\n%s", diff)
	}
	if out := u.tongs("", "audit", "verify"); !strings.Contains(out, "intact. Events: 5.") {
		t.Errorf("audit verify: %s", out)
	}
}

// People register the server first, and add services while their agent runs.
func TestServiceAddedWhileServing(t *testing.T) {
	u := newUser(t)
	key := u.secret("key")
	s := u.serve()
	const call = `{"service": "key", "path": "/me"}`
	if text, failed := s.call("api_call", call); !failed || !strings.Contains(text, "tongs service add") {
		t.Errorf("before the service exists: %s", text)
	}
	u.tongs(key+"\n", "service", "add", "key", "--base-url", carelessAPI(u, key), "--header", "X-Api-Key: {{secret}}")
	if got := result[runner.CallResult](s, "api_call", call); got.Body != "your key is "+hidden {
		t.Errorf("after adding it: %+v", got)
	}
}
