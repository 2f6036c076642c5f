package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/runner/sandbox"
)

var key, other = testsecret.New("key"), testsecret.New("other")

func TestMain(m *testing.M) {
	sandbox.Init() // a sandbox starts this program under another name than tongs
	testscript.Main(m, map[string]func(){"tongs": main, "show": show})
}

// show is a command to run. It prints each argument, or the variable that @NAME
// names, and exits with $CODE.
func show() {
	for _, arg := range os.Args[1:] {
		if name, ok := strings.CutPrefix(arg, "@"); ok {
			arg = name + "=" + os.Getenv(name)
		}
		fmt.Println(arg)
	}
	code, _ := strconv.Atoi(os.Getenv("CODE"))
	os.Exit(code)
}

// isolated keeps tongs away from the real home folder and keyring.
func isolated(dir string) []string {
	return []string{"HOME=" + dir, "TONGS_HOME=" + filepath.Join(dir, "home"), "TONGS_KEY_STORAGE=file", "GORACE=atexit_sleep_ms=0"}
}

// echoAPI answers with the request, and with 401 if key is not in it.
func echoAPI(t *testing.T) string {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		sent := r.Header.Get("X-Key") + user + " " + password
		if user == "" {
			sent += r.Header.Get("Authorization")
		}
		body, _ := io.ReadAll(r.Body)
		if sent = fmt.Sprint(r.Method, " ", r.URL, " ", strings.TrimSpace(sent), string(body)); !strings.Contains(sent, key) {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, sent)
	}))
	t.Cleanup(api.Close)
	return api.URL
}

// TestScripts runs testdata/*.txtar. $KEY and $OTHER are secrets, which the files
// key and other hold, and $API is a server.
func TestScripts(t *testing.T) {
	api := echoAPI(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(append(env.Vars, isolated(env.WorkDir)...), "KEY="+key, "OTHER="+other, "API="+api)
			for name, value := range map[string]string{"key": key, "other": other} {
				if err := os.WriteFile(filepath.Join(env.WorkDir, name), []byte(value+"\n"), 0o600); err != nil {
					return err
				}
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"fails": fails, "exits": exits, "write": write},
	})
}

// exits CODE ARG... runs tongs, and checks its exit code and that it shows no secret.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := "exit status 0"
	if err := ts.Exec("tongs", args[1:]...); err != nil {
		got = err.Error()
	}
	output := ts.ReadFile("stdout") + ts.ReadFile("stderr")
	if got != "exit status "+args[0] || strings.Contains(output, key) || strings.Contains(output, other) {
		ts.Fatalf("%s, want %s and no secret", got, args[0])
	}
}

// fails TEXT ARG... checks that tongs fails with one line that holds TEXT, and
// leaves the configuration, the store and its key as they were.
func fails(ts *testscript.TestScript, _ bool, args []string) {
	state := func() (all string) {
		for _, name := range []string{"config.toml", "secrets.store", "secrets.key"} {
			content, _ := os.ReadFile(filepath.Join(ts.Getenv("TONGS_HOME"), name))
			all += string(content) + "\x00"
		}
		return all
	}
	before := state()
	exits(ts, false, append([]string{"1"}, args[1:]...))
	if line := ts.ReadFile("stderr"); ts.ReadFile("stdout") != "" || strings.Count(line, "\n") != 1 || !strings.Contains(line, args[0]) {
		ts.Fatalf("want only one line, with %q", args[0])
	}
	if state() != before {
		ts.Fatalf("a file was changed")
	}
}

// write FILE TEXT writes TEXT, in which Go's escapes count.
func write(ts *testscript.TestScript, _ bool, args []string) {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(args[1], `"`, `\"`) + `"`)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
}
