package release

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestOldGateStateOpens(t *testing.T) {
	t.Parallel()
	u := oldUser(t)
	checkOldGateState(t, u, storedRequests(t, u))
}

func TestAnOldStandingRuleHolds(t *testing.T) {
	t.Parallel()
	u := oldUser(t)
	u.configure(strings.Replace(read(t, filepath.Join(u.home, "config.toml")), "[gate]", "[gate]\nstart = 'untrusted'", 1))
	contains(t, u.tongs("gate", "rules"), "mk6yall4", "on billing: POST /always")
	for path, want := range map[string]string{"/always": "served /always", "/other": "untrusted-source"} {
		out, _ := u.try("", binary(t, "tongs"), "call", "api_call", fmt.Sprintf(`{"service": "billing", "method": "POST", "path": %q}`, path))
		contains(t, out, want)
	}
}

// storedRequests returns the sample's requests by id.
func storedRequests(t *testing.T, u *user) map[any]object {
	requests := map[any]object{}
	for _, name := range u.files("gate/requests/*") {
		record := decode[struct{ Record object }](t, read(t, name)).Record
		requests[record["id"]] = record
	}
	return requests
}

// checkOldGateState has the sample's client come back, to all that was decided about it.
func checkOldGateState(t *testing.T, u *user, stored map[any]object) {
	labels := regexp.MustCompile(`service:billing +(untrusted source|private data) +2026-\S+ \S+ +api_call billing GET /(report|echo)`)
	if shown := u.tongs("gate", "show"); len(labels.FindAllString(shown, -1)) != 4 {
		t.Errorf("the workspace and the session each had two marks:\n%s", shown)
	}
	listed := decode[[]object](t, u.tongs("approve", "list", "--json"))
	if len(listed) != len(stored) {
		t.Fatalf("got %d requests of %d", len(listed), len(stored))
	}
	for _, request := range listed {
		keeps(t, request, stored[request["id"]], "scope", "covers")
	}

	url := u.serveHTTP()
	current, expired := deriveToken("ci"), deriveToken("old")
	for _, c := range []struct{ token, method, path, want string }{
		{current, "DELETE", "/once", "served /once to [hidden:local://billing]"},
		{current, "DELETE", "/once", "rule critical"},
		{current, "POST", "/more-of-the-task", "served /more-of-the-task"},
		{current, "DELETE", "/refused", "has refused"},
		{current, "DELETE", "/waiting", "tongs approve kuxg7qpu"},
		{expired, "GET", "/", "401 Unauthorized"},
	} {
		arguments := fmt.Sprintf(`{"service": "billing", "method": %q, "path": %q}`, c.method, c.path)
		contains(t, callOverHTTP(t, url, c.token, "api_call", arguments), c.want)
	}
	if seen := callOverHTTP(t, url, current, "services", "{}"); !strings.Contains(seen, "billing") || strings.Contains(seen, "github") {
		t.Errorf("the token's scope was billing alone: %s", seen)
	}
}

// serveHTTP starts a team server, and returns its URL.
func (u *user) serveHTTP() string {
	cmd := u.command(binary(u.t, "tongs"), "serve", "--http", "127.0.0.1:0")
	stderr, err := cmd.StderrPipe()
	must(u.t, err)
	must(u.t, cmd.Start())
	u.t.Cleanup(func() { _ = cmd.Wait() }) // the test's end has killed it
	var said string
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		said += lines.Text() + "\n"
		if url := regexp.MustCompile(`http://\S+/mcp`).FindString(said); url != "" {
			return url
		}
	}
	u.t.Fatalf("the server said: %s", said)
	return ""
}

// callOverHTTP returns the reply's status and body.
func callOverHTTP(t *testing.T, url, token, tool, arguments string) string {
	body := fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": %q, "arguments": %s}}`, tool, arguments)
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	must(t, err)
	req.Header = http.Header{
		"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	}
	resp, err := http.DefaultClient.Do(req)
	must(t, err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	must(t, err)
	return resp.Status + " " + string(reply)
}
