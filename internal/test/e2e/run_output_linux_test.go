package e2e

import (
	"encoding/base64"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
)

// shell runs a line with Tongs on PATH, and returns its two streams and its exit code.
func (u *user) shell(line string) (stdout, stderr string, code int) {
	u.t.Helper()
	var problems strings.Builder
	cmd := u.command("sh", "-c", line)
	cmd.Env, cmd.Stderr = append(cmd.Env, "PATH="+filepath.Dir(binary(u.t, "cmd/tongs"))+":"+os.Getenv("PATH")), &problems
	out, err := cmd.Output()
	if _, ended := errors.AsType[*exec.ExitError](err); !ended {
		must(u.t, err)
	}
	return string(out), problems.String(), cmd.ProcessState.ExitCode()
}

func TestWhoReadsDecidesWhatARunHides(t *testing.T) {
	u, key := newUser(t), testsecret.New("output")
	u.tongs(key, "secret", "set", "key")
	part := base64.RawURLEncoding.EncodeToString
	jwt := part([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." + part([]byte(`{"sub":"1234"}`)) + "." + testsecret.New("signature")
	writeIn(t, u.workspace, "rows", "é\t"+jwt+"\n")
	writeIn(t, u.workspace, "known", strings.Repeat("é", 40_001)+" "+key+"\n")
	writeIn(t, u.workspace, ".env", "DB_USER=airflow\nDB_PASSWORD=airflow\n")
	const changed = "standard output is not what the command wrote, as it held local://key, now hidden; --raw"
	for _, tc := range []struct {
		line, stdout, stderr string
		code                 int
	}{
		{line: "tongs run -- cat rows > copy && cmp rows copy"},
		{line: "tongs run -- tar c rows | tar xO | cmp rows -"},
		{line: "tongs run --env-file .env -- echo airflow > copy && cat copy", stdout: "airflow\n"},
		{line: "tongs run -- cat rows 2>&1", stdout: "é\t[hidden:jwt]\n"},
		{line: "tongs run -- cat rows > log 2>&1; cat log", stdout: "é\t[hidden:jwt]\n"},
		{line: "tongs run -- sh -c 'cat rows >&2'", stderr: "[hidden:jwt]"},
		{line: "tongs run -- sh -c 'for n in 1 2 3; do echo o$n; echo e$n >&2; done' 2>&1", stdout: "o1\ne1\no2\ne2\no3\ne3\n"},

		{line: "tongs run -- cat known > copy", stderr: changed, code: 1},
		{line: "tongs run -- sh -c 'cat known; exit 7' > copy", stderr: changed, code: 7},
		{line: "{ tongs run -- cat known; echo $? > code; } | tail -c 21; cat code", stdout: "[hidden:local://key]\n0\n", stderr: "warning: " + changed},
		{line: "{ tongs run -- tar c known; echo $? > code; } | cat > copy; cat code", stdout: "1\n", stderr: changed},
		{line: "tongs run -- tar c known > /dev/null"},

		{line: "tongs run --raw -- cat known > copy && cmp known copy && tongs audit --json | grep -o 'raw output' | tail -n 1", stdout: "raw output\n"},
		{line: "tongs run --raw -- sh -c 'cat known >&2'", stderr: "[hidden:local://key]"},
	} {
		stdout, stderr, code := u.shell(tc.line)
		if stdout != tc.stdout || !strings.Contains(stderr, tc.stderr) || tc.stderr == "" && stderr != "" || code != tc.code {
			t.Errorf("%s: exit %d, %.200q, %.200q", tc.line, code, stdout, stderr)
		}
	}
}

func TestAValueOfSeveralLinesKeepsItsLastBreak(t *testing.T) {
	u := newUser(t)
	for given, want := range map[string]string{"first line\nsecond\n": "first line\nsecond\n", "a\r\nsecond\r\n": "a\r\nsecond\r\n", "one line\r\n": "one line"} {
		u.tongs(given, "secret", "set", "key")
		if got, _, _ := u.shell(`tongs run --raw -- printf %s '{{local://key}}'`); got != want {
			t.Errorf("%q became %q", given, got)
		}
	}
}

func TestAProjectIncludesItsWorktrees(t *testing.T) {
	u := newUser(t)
	writeIn(t, u.workspace, "shop/api/.env", "API_KEY="+u.secret("key")+"\n")
	writeIn(t, u.workspace, "shop/api/.env.local", "MAIL_TOKEN="+u.secret("mail")+"\nPORT=80\n")
	const want = "[hidden:local://api/.env/API_KEY]\n[hidden:local://api/.env.local/MAIL_TOKEN]\n80\n"
	for _, step := range [][2]string{
		{"cd shop/api && tongs secret import --rewrite --allow printenv >&2", ""},
		{"cd shop && git init -q && git add api/.env && git -c user.name=A -c user.email=a@example.com commit -qm Add && git worktree add -q ../branch", ""},
		{"mkdir branch/api/src && cd branch/api/src && tongs run -- printenv API_KEY MAIL_TOKEN PORT", want},
		{`cd branch && tongs call exec '{"command": "printenv", "args": ["MAIL_TOKEN"], "cwd": "api"}' | grep -c hidden:`, "1\n"},
		{"tongs secret mv api/.env/API_KEY payments && cat branch/api/.env shop/api/.env", strings.Repeat("API_KEY={{local://payments}}\n", 2)},
		{"git clone -q shop clone && cd clone/api && ! tongs run -- printenv API_KEY", ""},
	} {
		if stdout, stderr, code := u.shell(step[0]); code != 0 || stdout != step[1] {
			t.Fatalf("%s: exit %d\n%s%s", step[0], code, stdout, stderr)
		}
	}
}
