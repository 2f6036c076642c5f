//go:build unix

package command_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tongs/tongs/internal/test/proptest"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/command"
	"github.com/tongs/tongs/resolver/env"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// install puts a script first on PATH, and returns its folder.
func install(t *testing.T, name, script string) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return dir
}

func open(t *testing.T, cfg command.Config) *command.Resolver {
	t.Helper()
	if cfg.Command == nil {
		cfg.Command = []string{"manager", "{path}"}
	}
	cfg.Secrets = env.Resolver{}
	m, err := command.New(mask.New(), cfg)
	must(t, err)
	t.Cleanup(func() { must(t, m.Close()) })
	return m
}

func get(t *testing.T, m resolver.Resolver, path string) (string, error) {
	r := ref.MustParse("m://" + path)
	credential, err := m.Resolve(t.Context(), r)
	if err != nil {
		return "", err
	}
	secret, err := credential.Field(r.Field())
	return secret.Reveal(), err
}

func wantValue(t *testing.T, m resolver.Resolver, path, want string) {
	t.Helper()
	if got, err := get(t, m, path); got != want || err != nil {
		t.Errorf("%s = %q, %v; want %q", path, got, err, want)
	}
}

func wantError(t *testing.T, m resolver.Resolver, path string, kind error, words string) {
	t.Helper()
	if _, err := get(t, m, path); !errors.Is(err, kind) || !strings.Contains(fmt.Sprint(err), words) {
		t.Errorf("%s: %v; want %v with %q", path, err, kind, words)
	}
}

func wantNames(t *testing.T, m resolver.Lister, want ...string) {
	t.Helper()
	refs, err := m.List(t.Context(), ref.MustParseScope("m://**")[0])
	var got []string
	for _, r := range refs {
		got = append(got, r.Path())
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("listed %q, %v; want %q", got, err, want)
	}
}

func TestTheValueIsTheOutputLessOneLineBreak(t *testing.T) {
	dir := install(t, "manager", `cat "$(dirname "$0")/out"`)
	m := open(t, command.Config{})
	const object = `{"value": "v", "n": 1.50, "none": null, "a.b": "own", "a": {"b": "nested", "c": ["é\n"]}}`
	for _, c := range []struct{ out, path, want string }{
		{"a", "x", "a"}, {"a\n", "x", "a"}, {"a\r\n", "x", "a"}, {" a \n\n", "x", " a \n"}, {"a\r\nb\r\n", "x", "a\r\nb\r"}, {"\xff\x00\n", "x", "\xff\x00"},
		{object, "x", object}, {object, "x#value", "v"}, {object, "x#n", "1.50"}, {object, "x#a.b", "own"}, {object, "x#a.c.0", "é\n"},
		{object, "x#none", ""}, {"a\n", "x#f", ""}, {"\n", "x", ""},
	} {
		if must(t, os.WriteFile(filepath.Join(dir, "out"), []byte(c.out), 0o600)); c.want == "" {
			wantError(t, m, c.path, resolver.ErrNotFound, "")
		} else {
			wantValue(t, m, c.path, c.want)
		}
	}
}

func TestAPathArrivesAsOneArgumentAndNeverAsAnOption(t *testing.T) {
	install(t, "manager", `printf '%s|' "$@"`)
	m := open(t, command.Config{Recipe: command.Recipe{Command: []string{"manager", "{path}", "{b}"}, Segments: []string{"a", "b"}}})
	proptest.Check(t, func(rt *rapid.T) {
		part := rapid.StringMatching(`(-|@|a|a| |\$|'|;|\*|\{b\}){1,3}`)
		a, b := part.Draw(rt, "a"), part.Draw(rt, "b")
		r, err := ref.New("m", a+"/"+b)
		if err != nil {
			return
		}
		got, err := get(t, m, strings.TrimPrefix(r.String(), "m://"))
		if isOption := strings.ContainsAny(a[:1]+b[:1], "-@"); isOption != errors.Is(err, resolver.ErrDenied) || !isOption && got != a+"/"+b+"|"+b+"|" {
			rt.Fatalf("got %q, %v", got, err)
		}
	})
	wantError(t, m, "alone", resolver.ErrNotFound, "A/B")
}

func TestTheProgramGetsOnlyWhatItDeclares(t *testing.T) {
	install(t, "manager", `echo "$M_TOKEN,$SHARED,$OTHER,$SET,$(cat),$(pwd)"`)
	for _, name := range []string{"M_TOKEN", "SHARED", "OTHER", "SOURCE"} {
		t.Setenv(name, strings.ToLower(name))
	}
	m := open(t, command.Config{Recipe: command.Recipe{
		Inherit: []string{"M_*"}, Share: []string{"SHARED"}, Env: map[string]string{"SET": "{{env://SOURCE}}"}, Stdin: "{word}",
	}, Settings: map[string]string{"word": "input"}})
	wantValue(t, m, "x", "m_token,shared,,source,input,/")
	if got := m.SecretVariables(); !slices.Equal(got, []string{"M_*", "SOURCE"}) {
		t.Errorf("declares %q", got)
	}
}

func TestNoProgramComesFromTheWorkspace(t *testing.T) {
	install(t, "helper", "echo outside")
	outside := install(t, "manager", "helper")
	workspace := install(t, "manager", "echo planted")
	for _, name := range []string{"helper", "only-here"} {
		must(t, os.Symlink("manager", filepath.Join(workspace, name)))
	}
	must(t, os.Symlink(filepath.Join(workspace, "manager"), filepath.Join(outside, "linked")))
	wantValue(t, open(t, command.Config{Workspace: workspace}), "x", "outside")
	for program, why := range map[string]string{
		"only-here": "in the workspace", "linked": "in the workspace", workspace + "/manager": "in the workspace", "./manager": "relative", "absent": "not on PATH",
	} {
		m := open(t, command.Config{Workspace: workspace, Recipe: command.Recipe{Command: []string{program, "{path}"}}})
		wantError(t, m, "x", resolver.ErrUnavailable, why)
	}
}

func TestErrorsAreMaskedAndSayWhatToRun(t *testing.T) {
	value, token := testsecret.New("value"), testsecret.New("token")
	t.Setenv("M_TOKEN", token)
	install(t, "manager", fmt.Sprintf(`echo %s; echo "locked: %[1]s $M_TOKEN" >&2; exit 3`, value))
	_, err := get(t, open(t, command.Config{Recipe: command.Recipe{Inherit: []string{"M_*"}, SignIn: "run `manager unlock`"}}), "x")
	if want := "unavailable: manager failed (exit status 3): locked: [hidden:value-1] [hidden:env://M_TOKEN]; run `manager unlock`"; fmt.Sprint(err) != want {
		t.Errorf("got %v", err)
	}
}

func TestAProgramThatHangsOrFloodsIsEnded(t *testing.T) {
	install(t, "manager", `exec "$1" 100`)
	wantError(t, open(t, command.Config{Timeout: 50 * time.Millisecond}), "sleep", resolver.ErrUnavailable, "gave no answer")
	wantError(t, open(t, command.Config{}), "yes", resolver.ErrUnavailable, "too much")
}

func TestAProgramIsEndedWithItsChildren(t *testing.T) {
	dir := install(t, "manager", `(sh -c 'exec sleep 60 > "$0"' "$(dirname "$0")/pipe"; true); true`)
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	m := open(t, command.Config{})
	var request sync.WaitGroup
	request.Go(func() { _, _ = get(t, m, "x") })
	pipe, err := os.Open(filepath.Join(dir, "pipe")) // once the last of them runs
	must(t, err)
	defer pipe.Close()
	must(t, m.Close()) // as a time-out does
	request.Wait()
	defer time.AfterFunc(30*time.Second, func() { t.Error("a child runs on") }).Stop()
	_, err = io.ReadAll(pipe)
	must(t, err)
}

func TestConcurrentRequestsShareARunAndOthersWait(t *testing.T) {
	dir := install(t, "manager", `cd "$(dirname "$0")"; mkdir busy || exit 1; echo "$1" >> runs; sleep 0.5; rmdir busy; echo "$1"`)
	m := open(t, command.Config{})
	var requests sync.WaitGroup
	for i := range 20 {
		requests.Go(func() { wantValue(t, m, fmt.Sprint(i%2), fmt.Sprint(i%2)) })
	}
	requests.Wait()
	if runs, err := os.ReadFile(filepath.Join(dir, "runs")); err != nil || len(strings.Fields(string(runs))) != 2 {
		t.Errorf("runs: %q, %v", runs, err)
	}
}

// These managers need an account or another system, so scripts answer as their documentation says.
func TestPresetsAgainstScripts(t *testing.T) {
	const item = `{"id": "7", "name": "My Bank", "login": {"username": "me", "password": "pw"}}`
	for preset, c := range map[string]struct {
		settings                    map[string]string
		path, args, out, want       string
		listArgs, listing, listName string
	}{
		"1password": {path: "Private/My Bank/key%3Fssh-format=openssh", args: "read|--no-newline|op://Private/My Bank/key?ssh-format=openssh|", out: "pw\n", want: "pw\n",
			listArgs: "item|list|--format|json|", listing: `[{"title": "My Bank", "vault": {"name": "Private"}}]`, listName: "Private/My Bank"},
		"bitwarden": {path: "My Bank", args: "get|item|My Bank|--nointeraction|", out: item, want: "pw",
			listArgs: "list|items|--nointeraction|", listing: "[" + item + "]", listName: "My Bank"},
		"bitwarden-secrets": {path: "7", args: "secret|get|7|--output|json|", out: `{"id": "7", "value": "pw"}` + "\n", want: "pw",
			listArgs: "secret|list|--output|json|", listing: `[{"id": "7"}]`, listName: "7"},
		"doppler": {settings: map[string]string{"project": "shop", "config": "dev"}, path: "KEY", out: `{"KEY": "pw"}`, want: "pw", listName: "KEY",
			args: "secrets|download|--no-file|--no-fallback|--format=json|--project=shop|--config=dev|"},
		"gopass": {path: "a/b#password", args: "show|--noparsing|--unsafe|--|a/b|", out: "pw\nuser: me\n", want: "pw",
			listArgs: "list|--flat|", listing: "a/b\n", listName: "a/b"},
		"infisical": {settings: map[string]string{"project": "7", "environment": "dev"}, path: "KEY", out: "pw\n", want: "pw",
			args: "secrets|get|KEY|--plain|--silent|--projectId=7|--env=dev|--path=/|"},
	} {
		t.Run(preset, func(t *testing.T) {
			recipe := command.Presets()[preset]
			install(t, recipe.Command[0], fmt.Sprintf(`case $(printf '%%s|' "$@") in '%s') printf %%s '%s';; '%s') printf %%s '%s';; *) exit 1;; esac`, c.args, c.out, c.listArgs, c.listing))
			m := open(t, command.Config{Recipe: recipe, Settings: c.settings})
			if wantValue(t, m, c.path, c.want); c.listName != "" {
				wantNames(t, m, c.listName)
			}
		})
	}
	t.Run("a search is no match", func(t *testing.T) {
		install(t, "bw", "echo '"+item+"'")
		wantError(t, open(t, command.Config{Recipe: command.Presets()["bitwarden"]}), "Bank", resolver.ErrNotFound, "exactly")
	})
}

// The script answers as the source of Apple's security does.
func TestTheKeychainGivesAValueAsItWasStored(t *testing.T) {
	dir := install(t, "security", `[ "$*" = "find-generic-password -s My Bank -a me -g" ] && echo 'class: "genp"' && cat "$(dirname "$0")/out" >&2`)
	m := open(t, command.Config{Recipe: command.Presets()["keychain"]})
	for printed, want := range map[string]string{
		`"a"b"`: `a"b`, `"c3a9"`: "c3a9", `"0xC3A9 "`: "0xC3A9 ", `0xC3A9 `: "é", `0x615C0A  "a\134\012"`: "a\\\n", "": "",
	} {
		if must(t, os.WriteFile(filepath.Join(dir, "out"), []byte("password: "+printed+"\n"), 0o600)); want == "" {
			wantError(t, m, "My Bank/me", resolver.ErrNotFound, "no value")
		} else {
			wantValue(t, m, "My Bank/me", want)
		}
	}
}

func TestEachPresetIsValidAndSaysHowToSignIn(t *testing.T) {
	for name, recipe := range command.Presets() {
		settings := map[string]string{}
		for _, setting := range recipe.Settings() {
			settings[setting] = "x"
		}
		if err := recipe.Validate(settings); err != nil || !strings.Contains(recipe.SignIn, "`"+recipe.Command[0]+" ") {
			t.Errorf("%s: %v, %q", name, err, recipe.SignIn)
		}
	}
}
