//go:build integration

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testvault"
	"github.com/tongs/tongs/runner"
)

// A managerUser has a script called op, which serves the files of a folder and counts its runs.
type managerUser struct {
	*user
	vault string
}

func newManagerUser(t *testing.T) managerUser {
	t.Parallel()
	u := managerUser{newUser(t), t.TempDir()}
	script := fmt.Sprintf("#!/bin/sh\ncd %s; echo >> runs; cat\n[ \"$OP_SESSION\" ] || { echo not signed in >&2; exit 1; }\n[ $1 != read ] || cat \"${3#op://}\"\n", u.vault)
	must(t, os.WriteFile(filepath.Join(u.vault, "op"), []byte(script), 0o700))
	u.env = append(u.env, "PATH="+u.vault+":"+os.Getenv("PATH"), "OP_SESSION="+u.secret("session"))
	u.tongs("", "resolver", "add", "op")
	return u
}

func (u managerUser) put(path string) string {
	must(u.t, os.MkdirAll(filepath.Join(u.vault, filepath.Dir(path)), 0o700))
	must(u.t, os.WriteFile(filepath.Join(u.vault, path), []byte(u.secret(path)), 0o600))
	return u.secrets[path]
}

func (u managerUser) wantRuns(want int) {
	u.t.Helper()
	if runs, _ := os.ReadFile(filepath.Join(u.vault, "runs")); len(runs) != want {
		u.t.Errorf("the manager ran %d times, want %d", len(runs), want)
	}
}

// hookSays returns what the hook makes of a shell's output.
func (u *user) hookSays(output string) string {
	return u.tongs(fmt.Sprintf(`{"hook_event_name":"PostToolUse","tool_response":{"stdout":%q}}`, output), "hook", "claude")
}

func TestAManagerIsAskedOnceAndEveryProcessMasksItsValue(t *testing.T) {
	u := newManagerUser(t)
	const name = "op://Private/My Bank/password"
	key := u.put("Private/My Bank/password")
	u.tongs("", "command", "add", "cat")
	earlier := u.serve()
	config, err := os.ReadFile(filepath.Join(u.tongsHome(), "config.toml"))
	must(t, err)
	u.configure(fmt.Sprintf("%s[services.api]\nbase_url = %q\nheaders = { X-Api-Key = \"{{%s}}\" }\n", config, carelessAPI(u.user, key), name))

	u.tongs("", "run", "-e", "A={{"+name+"}}", "--", "true")
	log := filepath.Join(u.vault, "log")
	must(t, os.WriteFile(log, []byte("it is "+key), 0o600))
	wantIn(t, result[runner.ExecResult](earlier, "exec", fmt.Sprintf(`{"command": "cat", "args": [%q]}`, log)).Stdout, "it is [hidden:"+name+"]")
	wantIn(t, u.hookSays("it is "+key), "it is [hidden:"+name+"]")
	wantIn(t, u.tongs(key, "mask"), "[hidden:"+name+"]")
	u.wantRuns(1)
	for range 5 {
		wantIn(t, result[runner.CallResult](earlier, "api_call", callAPI).Body, "your key is [hidden:"+name+"]")
	}
	u.wantRuns(2)
	wantNotIn(t, u.tongs("", "secret", "list"), "Bank")
	wantNotIn(t, u.tongs("", "run", "--", "env"), "OP_SESSION")

	wantIn(t, u.tongs("", "resolver", "list"), "preset 1password", "service api")
	wantIn(t, u.tongs("", "resolver", "check", "op", name), "op answers", name+" can be read")
	u.env = append(u.env, "OP_SESSION=")
	wantIn(t, u.refusal("resolver", "check"), "not signed in", "`op signin`")
	wantIn(t, u.refusal("doctor"), "`op signin`")

	wantIn(t, u.tongs("", "resolver", "rm", "op"), "still named by service api")
	wantNotIn(t, u.hookSays("it is "+key), name)
}

func TestRememberingCanBeSwitchedOffAndStopsNoCall(t *testing.T) {
	u := newManagerUser(t)
	u.put("a/b/c")
	u.tongs("", "resolver", "add", "quiet", "--preset", "1password", "--set", "remember=false")
	u.tongs("", "run", "-e", "A={{quiet://a/b/c}}", "--", "true")
	used := filepath.Join(u.tongsHome(), "used")
	if _, err := os.Stat(used); err == nil {
		t.Error("a copy was kept")
	}
	must(t, os.Mkdir(used, 0o700))
	must(t, os.WriteFile(filepath.Join(used, "secrets.store"), []byte("damaged"), 0o600))
	wantIn(t, u.tongs("", "run", "-e", "A={{op://a/b/c}}", "--", "printenv", "A"), "[hidden:op://a/b/c]", "warning", "corrupt")
}

func TestBareReferencesWorkAsUnderOpRun(t *testing.T) {
	u := newManagerUser(t)
	for _, path := range []string{"Private/My Bank/password", "dev/db/key?ssh-format=openssh", "prod/db/key?ssh-format=openssh"} {
		u.put(path)
	}
	const text = "STAGE=dev\r\nA=op://Private/My Bank/password\r\nB=\"op://${STAGE}/db/key?ssh-format=openssh\" # live\r\nC=see op://a/b/c\r\n"
	file := filepath.Join(u.workspace, ".env")
	must(t, os.WriteFile(file, []byte(text), 0o600))
	const a, b = "[hidden:op://Private/My Bank/password]", "/db/key%3Fssh-format=openssh]"
	wantIn(t, u.tongs("", "run", "--env-file", ".env", "--", "printenv", "A", "B", "C"), a, "op://dev"+b, "see op://a/b/c")

	wantIn(t, u.refusal("run", "--", "true"), "a person can accept it") // a stranger may have written the file
	u.paste(binary(t, "cmd/tongs")+" run -- true", map[string]string{"[y/N] ": "y"})
	wantIn(t, u.tongs("", "secret", "import", "--rewrite"), "nothing to import")
	u.env = append(u.env, "A=op://Private/My Bank/password") // as direnv would leave it
	wantIn(t, u.tongs("", "run", "--", "printenv", "A", "B"), a, "op://dev"+b)

	u.env = append(u.env, "STAGE=prod")
	wantIn(t, u.refusal("run", "--", "true"), "op://prod/db/key")
	wantIn(t, u.tongs("", "run", "--env-file", ".env", "--", "printenv", "B"), "op://prod"+b)
	for line, says := range map[string]string{"X=op://$UNSET/a/b": "$UNSET", "X=op://a/../b": "line 1"} {
		must(t, os.WriteFile(file, []byte(line), 0o600))
		wantIn(t, u.refusal("run", "--env-file", ".env", "--", "true"), says)
	}
}

func TestBareReferencesInTheEnvironmentAndInAnEnvFile(t *testing.T) {
	u := newManagerUser(t)
	u.put("dev/db/key")
	const marker = "[hidden:op://dev/db/key]"
	u.plant("compose.yaml", "services: {web: {image: app, env_file: web.env}}")
	u.plant("web.env", "STAGE=dev\nKEY=op://${STAGE}/db/key\n")
	compose, err := filepath.Abs(filepath.Join(root, ".tools", "compose", "bin", "docker-compose"))
	must(t, err)
	wantIn(t, u.paste(binary(t, "cmd/tongs")+" run -- "+compose+" -p shop config", map[string]string{"[y/N] ": "y"}), "KEY: "+marker)

	u.env = append(u.env, "STAGE=dev", "OWN=op://$STAGE/db/key")
	wantIn(t, u.tongs("", "run", "--", "printenv", "OWN"), marker)
	u.tongs("", "resolver", "rm", "op")
	wantIn(t, u.tongs("", "run", "--", "printenv", "OWN"), "op://$STAGE/db/key")
}

func TestResolverAddWritesNothingThatCannotWork(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for says, args := range map[string]string{
		"say what it reads from":    "mine",
		"no such preset":            "mine --preset nope",
		"needs a setting for file":  "sops",
		"unknown setting fiel":      "sops --set fiel=a",
		"not on PATH":               "mine -- no-such-manager {path}",
		"in plain text":             "vault --set token=" + u.secret("token"),
		"only in env or stdin":      "mine -- cat {path} {{local://a}}",
		"built-in":                  "local -- cat {path}",
		"lower-case":                "1password",
		"exact must be true or":     "mine --set exact=yes -- cat {path}",
		"one another in a cycle":    "mine --set stdin={{mine://a}} -- cat {path}",
		"cache_seconds must be a w": "mine --set cache_seconds=-1 -- cat {path}",
	} {
		wantIn(t, u.refusal(append([]string{"resolver", "add"}, strings.Fields(args)...)...), says)
	}
	if _, err := os.Stat(filepath.Join(u.tongsHome(), "config.toml")); err == nil {
		t.Error("a configuration was written")
	}
}

func TestAPresetOfOnesOwnTakesNoCode(t *testing.T) {
	t.Parallel()
	u, dir := newUser(t), t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "rds!db-1"), fmt.Appendf(nil, `{"password": %q}`, u.secret("db")), 0o600))
	u.configure("[presets.files]\ncommand = [\"cat\", \"{folder}/{path}\"]\nlist = [\"ls\", \"{folder}\"]\n")
	u.tongs("", "resolver", "add", "files", "--set", "folder="+dir)
	wantIn(t, u.tongs("", "secret", "list", "files"), "files://rds!db-1\n")
	wantIn(t, u.tongs("", "run", "-e", "A={{files://rds!db-1#password}}", "--", "printenv", "A"), "[hidden:files://rds!db-1#password]")
}

func TestAnImportMovesAFileIntoAVault(t *testing.T) {
	t.Parallel()
	u, vault := newUser(t), testvault.Start(t, testvault.Options{})
	binary(t, "cmd/tongs-plugin-openbao")
	u.tongs(vault.Root.Token(), "secret", "set", "bao")
	u.tongs("", "resolver", "add", "vault", "--set", "address="+vault.Addr, "--set", "token={{local://bao}}", "--set", `dynamic=["database/creds/*"]`)
	wantIn(t, u.tongs("", "resolver", "check"), "ok")
	vault.Put(t, "team/shop", map[string]any{"API_KEY": u.secret("theirs")})
	u.tongs("", "run", "-e", "A={{vault://team/shop/API_KEY}}", "--", "true")
	wantIn(t, u.hookSays(u.secrets["theirs"]), "[hidden:vault://team/shop/API_KEY]")

	file, text := filepath.Join(u.workspace, ".env"), "PORT=3000\nAPI_KEY="+u.secret("mine")+" # live\n"
	must(t, os.WriteFile(file, []byte(text), 0o600))
	wantFile := func(want string) {
		t.Helper()
		if got, err := os.ReadFile(file); err != nil || string(got) != want {
			t.Errorf("the file has %q, %v", got, err)
		}
	}
	u.tongs("", "resolver", "add", "readonly", "--", "true", "{path}")
	wantIn(t, u.refusal("secret", "import", "--rewrite", "--to", "readonly://shop"), "cannot store")
	wantIn(t, u.tongs("", "secret", "import", "--dry-run", "--to", "vault://team/shop"), "vault://team/shop/API_KEY-2", "not yet")
	wantNotIn(t, u.tongs("", "secret", "list", "vault"), "API_KEY-2")
	wantFile(text)

	must(t, os.WriteFile(file+".local", []byte("DB_PASSWORD="+u.secret("local")), 0o600))
	wantIn(t, u.tongs("", "secret", "import", "--rewrite", "--to", "vault://team/shop"), "vault://team/shop/env-local-DB_PASSWORD")
	wantFile("PORT=3000\nAPI_KEY={{vault://team/shop/API_KEY-2}} # live\n")
	wantIn(t, u.hookSays(u.secrets["mine"]), "[hidden:vault://team/shop/API_KEY-2]")
	wantIn(t, u.tongs("", "secret", "list", "vault://team/"), "vault://team/shop/API_KEY-2")
	wantNotIn(t, u.tongs("", "secret", "list"), "API_KEY")
	wantIn(t, u.tongs("", "run", "--", "printenv", "API_KEY"), "[hidden:vault://team/shop/API_KEY-2]")

	u.paste(binary(t, "cmd/tongs")+" secret import --undo", map[string]string{"[y/N] ": "y"})
	wantFile(text)
	must(t, errors.Join(os.Remove(file), os.Remove(file+".local")))
}
