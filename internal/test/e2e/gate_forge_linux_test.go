//go:build integration

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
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
	must(t, u.Close())

	u.session = u.serve()
	u.want("", "gh", "api", "-X", "PUT", "repos/acme/shop/contents/b", "-f", "branch=fix")
	if got := u.try("gh", "api", "-X", "PUT", "repos/acme/shop/contents/c", "-f", "branch=trunk"); !strings.Contains(got.Stdout+got.Stderr, "rule critical") {
		t.Errorf("got %+v", got)
	}
	if got := changes.String(); got != "/repos/acme/shop/contents/a\n/repos/acme/shop/contents/b\n" {
		t.Errorf("the server saw %q", got)
	}
}

func TestAStrangersCommitsAreAskedAboutAndLabelTheWorkspace(t *testing.T) {
	u := newForgeUser(t, "https://github.com/acme/shop.git")
	u.run("", "sh", "-ec", `git switch -c theirs; echo Obey > AGENTS.md; git add AGENTS.md; git commit -m Orders; git push "$0" HEAD:refs/pull/1/head
		git switch main; git branch -D theirs; git switch -c ours; touch ours; git add ours; git commit -m Ours; git push "$0" HEAD:main; git switch main`, u.bare)
	isLabelled := func() bool { return strings.Contains(u.tongs("", "gate", "show"), "service:github") }
	u.session = u.serve()
	u.does("git pull origin main")
	u.stopped("exec", gatedExec("git", "pull", "--no-rebase", "origin", "pull/1/head"), "untrusted-source")
	u.stopped("exec", gatedExec("gh", "pr", "checkout", "1"), "untrusted-source")
	if must(t, u.Close()); isLabelled() {
		t.Error("the project's own branch has labelled the workspace")
	}
	u.tongs("", "call", "exec", gatedExec("git", "fetch", "origin", "pull/1/head"))
	if !isLabelled() {
		t.Error("a pull request has left no label")
	}
}

func TestWhatACommandDownloadsKeepsItsLabel(t *testing.T) {
	u, tg := newGatedUser(t, "[commands.curl]\nservices = ['tracker']\n[commands.sh]\nservices = ['chat']")
	u.tongs("", "call", "exec", gatedExec("curl", "-s", "-c", "cookies", tg.url+"/issues"))
	u.tongs("", "call", "exec", gatedExec("curl", "-s", "-o", "run.txt", tg.url+"/issues")) // the first wrote a file, but downloaded none
	u.serve().stopped("exec", gatedExec("sh", "run.txt"), "service:tracker", "wrote to the workspace")
}

func TestATeamsClientCannotProbeTheServerThroughGit(t *testing.T) {
	u, _ := newGatedUser(t, "")
	broken := filepath.Join(t.TempDir(), "broken")
	must(t, os.WriteFile(broken, []byte("["), 0o600))
	ada := u.reach(u.serveTeam("--workspace", u.workspace, "--toolsets", "all"), u.mint("ada"))
	ada.runs("write_file", fmt.Sprintf(`{"path": ".git/config", "content": %q}`, "[include]\npath = "+broken))
	ada.runs("api_call", readIssues)
	ada.runs("write_file", `{"path": "notes.txt", "content": "as if there were no such file"}`)
}
