package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tongs/tongs/firewall"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/scanner/report"
)

func writeIn(t *testing.T, dir, name, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
}

func (s *session) refuses(tool, arguments, want string) {
	s.t.Helper()
	if text, failed := s.call(tool, arguments); !failed || !strings.Contains(text, want) {
		s.t.Errorf("%s %s: %s; want an error with %q", tool, arguments, text, want)
	}
}

func TestReadingAroundSecrets(t *testing.T) {
	u, project := newUser(t), t.TempDir() // the user's own folders may hold no secret
	stored, password := u.store("key"), u.secret("password")
	writeIn(t, project, ".env", "PORT=80\nDB_PASSWORD="+password+"\n")
	writeIn(t, project, "app.yaml", "# app\nnote: "+stored+"\npassword: "+password+"\n")
	s := u.serve("--workspace", project)

	page := result[firewall.Page](s, "read_file", `{"path": "app.yaml"}`)
	if !strings.HasPrefix(page.Content, "# app\nnote: "+hidden+"\npassword: [hidden:") || page.Redactions != 2 {
		t.Errorf("read_file: %+v", page)
	}
	s.refuses("read_file", `{"path": ".env"}`, "PORT, DB_PASSWORD")
	found := result[report.Result](s, "scan", `{}`).Findings
	if len(found) != 2 || found[0].Path != ".env" || found[0].Line != 2 || found[1].Path != "app.yaml" || found[1].Line != 3 {
		t.Errorf("scan: %+v", found)
	}
}

func TestFileToolsStayOutOfTongsHome(t *testing.T) {
	u := newUser(t)
	u.store("key")
	u.configure("[firewall]\nallow = ['**']\n# postgres://app:" + testsecret.New("db") + "@db/app\n")
	s := u.serve("--workspace", u.home)
	s.refuses("read_file", `{"path": "tongs/config.toml"}`, "own folder")
	s.refuses("scan", `{"path": "tongs"}`, "own folder")
	if got := result[report.Result](s, "scan", `{}`); got.Files != 0 || len(got.Findings) != 0 {
		t.Errorf("scan: %+v", got)
	}
}

func TestFileToolsFollowTheConfiguration(t *testing.T) {
	u := newUser(t)
	writeIn(t, u.workspace, "a.txt", "badge-4711-x9 ticket-0815-k2\n")
	writeIn(t, u.workspace, "secrets.txt", strings.Repeat("line\n", 1000))
	writeIn(t, u.workspace, "large.log", strings.Repeat("x", 1<<20+1))
	s := u.serve()
	s.refuses("read_file", `{"path": "secrets.txt"}`, "blocked")

	u.configure("[firewall]\nblock = ['A.*']\nallow = ['secrets.txt']\nmax_file_mib = 1\n" +
		"[scanner]\nrules = 'rules.toml'\n[limits]\noutput_kib = 1\n")
	if text, _ := s.call("status", `{}`); !strings.Contains(text, "rules.toml") {
		t.Errorf("missing rules are not reported: %s", text)
	}
	for _, word := range []string{"badge", "ticket"} {
		writeIn(t, u.tongsHome(), "rules.toml", "[[rules]]\nid = '"+word+"'\nregex = '"+word+`-\d+-\w+'`+"\n")
		if found := result[report.Result](s, "scan", `{}`).Findings; len(found) != 1 || found[0].Rule != word {
			t.Errorf("with the rule %s: %+v", word, found)
		}
	}
	s.refuses("read_file", `{"path": "a.txt"}`, "block list")
	s.refuses("read_file", `{"path": "large.log"}`, "limit of 1 MiB")
	if page := result[firewall.Page](s, "read_file", `{"path": "secrets.txt"}`); len(page.Content) != 1020 || page.NextOffset != 205 {
		t.Errorf("a page of 1 KiB: %+v", page)
	}

	u.configure("[firewall]\nblock = ['[']\n")
	if text, _ := s.call("status", `{}`); !strings.Contains(text, "is not a glob") {
		t.Errorf("a bad glob is not reported: %s", text)
	}
	u.configure("firewall.enabled = false\nscanner.enabled = false\n")
	if tools := u.tongs("", "call", "--list"); strings.Contains(tools, "read_file") || strings.Contains(tools, "\nscan") {
		t.Errorf("switched off: %s", tools)
	}
}
