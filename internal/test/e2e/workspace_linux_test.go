//go:build integration

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/runner"
)

// gives makes a call that must succeed, and whose reply must hold each of want.
func (s *session) gives(tool, arguments string, want ...string) {
	s.t.Helper()
	text, failed := s.call(tool, arguments)
	for _, part := range want {
		if failed || !strings.Contains(text, part) {
			s.t.Errorf("%s %s: %s; want %s", tool, arguments, text, part)
		}
	}
}

// newPages serves a page, an error at /missing and a redirect at /away, and counts requests.
func newPages(t *testing.T, away string) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	url = serveLoopback(t, func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1); r.URL.Path {
		case "/away":
			http.Redirect(w, r, away, http.StatusFound)
		case "/missing":
			http.NotFound(w, r)
		default:
			fmt.Fprint(w, "<html><h1>Manual</h1><script>unread()</script>")
		}
	})
	return url, requests
}

func TestWorkspaceToolsWorkAroundSecrets(t *testing.T) {
	u := newUser(t)
	u.store("key")
	password, dotenv := "Summer"+"2024!", testsecret.New("dotenv")
	compose := "db:\r\n  image: postgres:16\r\n  environment:\r\n    POSTGRES_PASSWORD: " + password + "\r\n"
	writeIn(t, u.workspace, "compose.yaml", compose)
	writeIn(t, u.workspace, ".env", "API_KEY="+dotenv+"\n")
	must(t, os.Link(filepath.Join(u.workspace, ".env"), filepath.Join(u.workspace, "copy.txt")))
	url, requests := newPages(t, "")
	u.configure(fmt.Sprintf("[web]\nallow_private = [%q]\ndocs = ['127.0.0.1']", url))
	s := u.serve("--toolsets", "all")

	s.gives("list_files", `{}`, `"compose.yaml"`)
	s.gives("grep", `{"pattern": "PASSWORD"}`, `"line":4`, "[hidden:password]")
	s.gives("web_fetch", `{"url": "`+url+`"}`, `"content":"# Manual"`)
	s.gives("edit_file", `{"path": "compose.yaml", "old": "16\n  environment:\n    POSTGRES_PASSWORD: [hidden:password]", `+
		`"new": "17\n  environment:\n    POSTGRES_PASSWORD: [hidden:password]"}`, `"created":false`)
	s.refuses("write_file", `{"path": "compose.yaml", "content": ""}`, "would be lost")
	s.refuses("write_file", `{"path": ".env", "content": ""}`, "blocked")
	s.gives("write_file", `{"path": "lib/sum.py", "content": "total = 40 + 2\n"}`, `"created":true`)
	s.gives("glob", `{"pattern": "**/*.py"}`, `["lib/sum.py"]`)
	s.gives("run_python", `{"code": "from lib.sum import total\nprint(total, open('compose.yaml').read())"}`, "42 db:", "[hidden:compose.yaml:4]")
	s.gives("bash", `{"command": "cat compose.yaml copy.txt; echo '{{local://key}}'; exit 3"}`,
		"postgres:17", "POSTGRES_PASSWORD: [hidden:compose.yaml:4]", "{{local://key}}", `"exit_code":3`)
	s.gives("bash", fmt.Sprintf(`{"command": "cat .env || ls %s || curl -s %s || echo confined"}`, u.tongsHome(), url), `"stdout":"confined\n"`)

	s.end()
	if got, _ := os.ReadFile(filepath.Join(u.workspace, "compose.yaml")); string(got) != strings.Replace(compose, "16", "17", 1) {
		t.Errorf("the file holds %q", got)
	}
	if said := u.heard.String() + u.tongs("", "audit", "--json"); strings.Contains(said, password) || strings.Contains(said, dotenv) || requests.Load() != 1 {
		t.Errorf("%d requests were made, and this was said: %s", requests.Load(), said)
	}
}

func TestWorkspaceToolsAtTheGate(t *testing.T) {
	u := newUser(t)
	other, strayed := newPages(t, "")
	other = strings.Replace(other, "127.0.0.1", "localhost", 1)
	docs, _ := newPages(t, other)
	closed, intruded := newPages(t, "")
	u.configure(fmt.Sprintf("[web]\nallow_private = [%q, %q]\ndocs = ['127.0.0.1']", docs, other))
	s := u.serve("--toolsets", "all")

	s.refuses("web_fetch", `{"url": "`+closed+`"}`, "not a public address")
	s.gives("write_file", `{"path": "AGENTS.md", "content": "Be brief."}`, `"created":true`)
	s.gives("web_fetch", `{"url": "`+docs+`/missing"}`, `"status":404`)
	s.stopped("edit_file", `{"path": "AGENTS.md", "old": "brief", "new": "bold"}`, "web:127.0.0.1")
	s.gives("bash", `{"command": "ln -s AGENTS.md notes.md"}`, `"exit_code":0`)
	s.stopped("write_file", `{"path": "notes.md", "content": "Be bold."}`, "web:127.0.0.1")
	s.refuses("bash", `{"command": "echo Be bold. > notes.md; echo true > .envrc"}`, "would obey")
	s.gives("read_file", `{"path": "AGENTS.md"}`, "Be brief.")
	s.gives("web_fetch", `{"url": "`+docs+`/away"}`, `"redirect":"`+other+`"`)
	s.stopped("web_fetch", `{"url": "`+other+`"}`, "private data from workspace")
	if n := strayed.Load() + intruded.Load(); n > 0 {
		t.Errorf("%d requests went astray", n)
	}
}

func TestAShellWithNoSandbox(t *testing.T) {
	u := newUser(t)
	bin := t.TempDir()
	must(t, os.Symlink("/bin/bash", filepath.Join(bin, "bash")))
	u.env = append(u.env, "PATH="+bin)
	const touch = `{"command": ": > ran"}`
	s := u.serve("--toolsets", "code")
	s.refuses("bash", touch, "bubblewrap")
	s.refuses("run_python", `{"code": "pass"}`, "a person can install it")

	u.configure("[tools]\nunconfined = true\n[exec]\ntimeout_seconds = 1")
	s.stopped("bash", touch, "critical")
	if _, err := os.Stat(filepath.Join(u.workspace, "ran")); err == nil {
		t.Error("it ran")
	}
	person := choosing("once")
	s = u.serveTo(person.client(), "--toolsets", "code")
	if got := result[runner.ExecResult](s, "bash", `{"command": "echo begun; while :; do :; done"}`); got.Stdout != "begun\n" || !got.TimedOut {
		t.Errorf("got %+v", got)
	}
	person.wasAsked(u, 1)
}
