package release

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver/local"
)

// oldUser has stored something in version 1 of each format. The sandbox's record has
// its sample in runner/sandbox.
func oldUser(t *testing.T) *user {
	u := newUser(t)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "served ", r.URL.Path, " to ", r.Header.Get("X-Api-Key"))
	}))
	t.Cleanup(api.Close)
	dir, place := filepath.Dir(u.home), sha256.Sum256([]byte(u.workspace))
	rule := sha256.Sum256(fmt.Appendf(nil, "%d:%s0:48:1253b5d956d9ba5a1377014a927f37804d8beb7489bb9ef6", len(u.workspace), u.workspace))
	fill := strings.NewReplacer("$DIR", filepath.ToSlash(dir), "$API", api.URL, "$PLACE", hex.EncodeToString(place[:8]), "$RULE", hex.EncodeToString(rule[:24]))
	for _, sample := range []string{"1.txtar", "1-rules.txtar"} {
		for _, file := range txtar.Parse([]byte(fill.Replace(read(t, "testdata/stored/"+sample)))).Files {
			write(t, filepath.Join(dir, file.Name), string(file.Data))
		}
	}
	for folder, sample := range map[string]string{".": "1.store", "used": "1-used.store"} {
		write(t, filepath.Join(u.home, folder, "secrets.store"), string(readBytes(t, "testdata/stored/"+sample)))
		write(t, filepath.Join(u.home, folder, "secrets.key"), storeKey()+"\n")
	}
	write(t, filepath.Join(u.workspace, "app.py"), fmt.Sprintf("api_key = %q\n", deriveText("finding", 32)))
	return u
}

func readBytes(t *testing.T, name string) []byte {
	data, err := os.ReadFile(name)
	must(t, err)
	return data
}

// files returns those that match a pattern in TONGS_HOME. There must be some.
func (u *user) files(pattern string) []string {
	names, err := filepath.Glob(filepath.Join(u.home, pattern))
	if err != nil || len(names) == 0 {
		u.t.Fatalf("no file matches %s: %v", pattern, err)
	}
	return names
}

// An object is JSON as it was written, whatever today's types make of it.
type object = map[string]any

func decode[T any](t *testing.T, text string) (value T) {
	must(t, json.Unmarshal([]byte(text), &value))
	return value
}

// keeps checks that got has all the fields of want, but those that are named.
func keeps(t *testing.T, got, want object, but ...string) {
	t.Helper()
	for _, name := range but {
		delete(want, name)
	}
	for name, value := range want {
		if diff := cmp.Diff(value, got[name]); diff != "" {
			t.Errorf("the field %s:\n%s", name, diff)
		}
	}
}

func TestAnOldConfigurationOpens(t *testing.T) {
	t.Parallel()
	u := oldUser(t)
	contains(t, u.tongs("call", "services"), `"billing"`, "api.github.com", "GET /user", "Build it", `"version"`, "local://billing", `"app"`)
	if tools := u.tongs("call", "--list"); !strings.Contains(tools, "\ndb_query ") || strings.Contains(tools, "\nscan ") {
		t.Errorf("got these tools:\n%s", tools)
	}
}

func TestAnOldStoreOpens(t *testing.T) {
	t.Parallel()
	u := oldUser(t)
	check := func() {
		store := local.New(u.home, local.Options{KeyStorage: local.File})
		for name, want := range map[string]string{"billing": hex.EncodeToString(derive("billing")), "team/bytes": string(derive("team/bytes"))} {
			credential, err := store.Resolve(t.Context(), ref.MustParse("local://"+name))
			must(t, err)
			if credential.Fields["value"].Reveal() != want {
				t.Errorf("%s has another value", name)
			}
		}
	}
	check()
	u.run(deriveText("new", 32), binary(t, "tongs"), "secret", "set", "new")
	check()
}

func TestAnOldRememberedValueIsMasked(t *testing.T) {
	t.Parallel()
	contains(t, oldUser(t).run(deriveText("remembered", 32), binary(t, "tongs"), "mask"), "[hidden:op://vault/item/key]")
}

// Format 1 of a rewritten file names its secrets by a hash of its path, and has no record.
func TestAnOldImportWorks(t *testing.T) {
	t.Parallel()
	u := oldUser(t)
	path, err := filepath.EvalSymlinks(u.workspace)
	must(t, err)
	path = filepath.Join(path, ".env")
	sum := sha256.Sum256([]byte(path))
	prefix, config := fmt.Sprintf("local://work-%x/.env/", sum[:4]), filepath.Join(u.home, "config.toml")
	u.run(deriveText("imported", 32), binary(t, "tongs"), "secret", "set", prefix+"API_KEY")
	write(t, path, "PORT=80\nAPI_KEY=\"{{"+prefix+"API_KEY}}\" # live\n")
	write(t, config, read(t, config)+"[commands.printenv]\nallow = [\"API_KEY\"]\nsecrets = [\""+prefix+"*\"]\n")
	check := func() {
		const call = `{"command": "printenv", "args": ["API_KEY"], "env_file": ".env"}`
		for _, args := range [][]string{{"run", "--env-file", ".env", "printenv", "API_KEY"}, {"run", "printenv", "API_KEY"}, {"call", "exec", call}} {
			contains(t, u.tongs(args...), "[hidden:"+prefix+"API_KEY]")
		}
	}
	check()
	contains(t, u.tongs("secret", "import", "--rewrite", "--loader", "dotenv", "--allow", "printenv HOME"), "can now exec printenv,")
	check()
	if _, err := u.try("", binary(t, "tongs"), "secret", "rm", "API_KEY"); err == nil {
		t.Error("a secret in use was removed")
	}
}

func TestAnOldAuditLogOpens(t *testing.T) {
	t.Parallel()
	u := oldUser(t)
	var stored string
	for _, name := range u.files("audit/*.jsonl") {
		stored += read(t, name)
	}
	want, got := strings.Split(strings.TrimSpace(stored), "\n"), strings.Split(strings.TrimSpace(u.tongs("audit", "--json")), "\n")
	if len(got) != len(want) {
		t.Fatalf("got %d events of %d", len(got), len(want))
	}
	for i := range want {
		keeps(t, decode[object](t, got[i]), decode[object](t, want[i]), "v", "seq", "first", "prev", "hash")
	}
	u.tongs("call", "services")
	contains(t, u.tongs("audit", "verify"), fmt.Sprint("Events: ", len(want)+2))
}

func TestOldNotesOpen(t *testing.T) {
	t.Parallel()
	u, agent := oldUser(t), binary(t, "tongs-agent")
	contains(t, u.run("", agent, "notes"), "k4vq2m7xw3ta", "2026-12-2", "web:example.com", "workspace", "Café plans")
	contains(t, u.run("", agent, "notes", "show", "k4vq2m7xw3ta"), "First line\nSecond line")
}

func TestAnOldReceiptOpens(t *testing.T) {
	t.Parallel()
	u := oldUser(t)
	u.tongs("init", "claude", "--remove")
	if left, err := filepath.Glob(filepath.Join(u.workspace, ".*")); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestAnOldScanBaselineOpens(t *testing.T) {
	t.Parallel()
	report := decode[object](t, oldUser(t).tongs("scan", "--baseline", "baseline.json", "--format", "json"))
	keeps(t, report, object{"findings": []any{}, "baselined": 1.0})
}

// A command that would write must refuse too, and leave the file alone.
func TestALaterFormatIsRefused(t *testing.T) {
	const inJSON, laterJSON = `"version":1,`, `"version":2,"record":0,"entries":0,"findings":0,"title":0,"name":0,`
	saysSo := regexp.MustCompile(`(format|version) 2\b.*(upgrade|newer) Tongs`)
	for _, c := range []struct{ files, now, later, command string }{
		{"config.toml", "version = 1", "version = 2\nnew_key = 1", "tongs command add true"},
		{"secrets.store", "tongs-store 1 ", "tongs-store 2 ", "tongs secret rm billing"},
		{"audit/access.jsonl", `"v":1,`, `"v":2,"tool":0,`, "tongs call services"},
		{"audit/access-*.jsonl", `"v":1,`, `"v":2,"tool":0,`, "tongs audit verify"},
		{"gate/sessions/*", inJSON, laterJSON, "tongs gate clear --session ci-x4rc7urjwn3o"},
		{"gate/requests/*", inJSON, laterJSON, "tongs approve allow kuxg7qpu"},
		{"gate/workspaces/*", inJSON, laterJSON, "tongs gate clear"},
		{"gate/rules/*", inJSON, laterJSON, "tongs gate rules rm mk6yall4"},
		{"gate/tokens/*", inJSON, laterJSON, "tongs token list"},
		{"notes/*", inJSON, laterJSON, "tongs-agent notes"},
		{"clients/*", inJSON, laterJSON, "tongs init claude --remove"},
		{"../work/baseline.json", inJSON, laterJSON, "tongs scan --baseline baseline.json"},
	} {
		t.Run(strings.Trim(c.files, "./*"), func(t *testing.T) {
			t.Parallel()
			u, later := oldUser(t), map[string]string{}
			for _, name := range u.files(c.files) {
				later[name] = strings.ReplaceAll(string(readBytes(t, name)), c.now, c.later)
				write(t, name, later[name])
			}
			words := strings.Fields(c.command)
			if out, err := u.try("", binary(t, words[0]), words[1:]...); err == nil || !saysSo.MatchString(out) {
				t.Errorf("%s: %v\n%s", c.command, err, out)
			}
			for name, want := range later {
				if string(readBytes(t, name)) != want {
					t.Errorf("%s was changed", name)
				}
			}
		})
	}
}
