//go:build integration

package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/internal/test/testloaders"
	"github.com/tongs/tongs/internal/test/testsecret"
)

var projects = flag.Int("projects", 4, "how many made-up projects each real loader reads before and after an import")

// apart returns a program's two streams.
func (u *user) apart(argv ...string) (stdout, stderr string, err error) {
	var problems strings.Builder
	cmd := u.command(argv[0], argv[1:]...)
	cmd.Stderr = &problems
	out, err := cmd.Output()
	return string(out), problems.String(), err
}

// A family is a project's files, as lines, with the one that wins first.
type family struct {
	names []string
	lines map[string][]string
}

var namedLine = regexp.MustCompile(`(\.env[\w.]*): line (\d+): `)

// drop takes out the line that a refusal names.
func (f family) drop(t *testing.T, refusal string) {
	m := namedLine.FindStringSubmatch(refusal)
	if m == nil {
		t.Fatalf("no line is named in: %s\n%q", refusal, f.lines)
	}
	line, _ := strconv.Atoi(m[2])
	for i, text := range f.lines[m[1]] {
		if line -= dotenv.Breaks(text); line <= 0 {
			f.lines[m[1]] = slices.Delete(f.lines[m[1]], i, i+1)
			return
		}
	}
	t.Fatalf("there is no such line: %s", refusal)
}

// importAndCompare returns what has stopped Tongs. If nothing has, the program must have
// the values that it had before, and undoing must give every byte back.
func importAndCompare(t *testing.T, p testloaders.Program, f family, secrets []string, env ...string) (refusal string) {
	u, tongs := newUser(t), binary(t, "cmd/tongs")
	u.env = append(u.env, env...)
	for _, name := range f.names {
		writeIn(t, u.workspace, name, strings.Join(f.lines[name], ""))
	}
	writeIn(t, u.workspace, "package.json", fmt.Sprintf(`{"dependencies": {%q: "^%d.0.0"}}`, p.Loader, p.Major))
	program := p.Command(t, u.workspace, "development", f.names, testloaders.Names)
	before, problems, err := u.apart(program...)
	if err != nil {
		t.Fatalf("%v: %s\n%q", err, problems, f.lines)
	}
	_, warnings, err := u.apart(tongs, "secret", "import", "--rewrite", "--project", "shop", "--loader", string(p.Loader))
	if err != nil {
		return warnings
	}
	run := []string{tongs, "run", "--raw", "--mode", "development", "--"}
	if p.Loader == dotenv.Compose { // its own options name the files
		run = slices.Delete(run, 3, 5)
	}
	if p.Loader == dotenv.Shell { // Tongs takes the shell's place
		program = []string{program[len(program)-1], os.DevNull}
	}
	after, problems, err := u.apart(append(run, program...)...)
	if err != nil {
		return problems
	}
	if diff := cmp.Diff(p.Values(t, []byte(before), testloaders.Names), p.Values(t, []byte(after), testloaders.Names)); diff != "" {
		t.Errorf("%q gave other values:\n%s", f.lines, diff)
	}
	for _, name := range f.names {
		for i, line := range strings.Split(readText(t, filepath.Join(u.workspace, name)), "\n") {
			warned := strings.Contains(warnings, name+": line "+strconv.Itoa(i+1)+": what looks like a secret")
			if !warned && slices.ContainsFunc(secrets, func(s string) bool { return strings.Contains(line, s) }) {
				t.Errorf("%s keeps a secret, and nothing says so: %s", name, line)
			}
		}
	}
	u.paste(tongs+" secret import --undo", map[string]string{"[y/N] ": "y"})
	for _, name := range f.names {
		if got, want := readText(t, filepath.Join(u.workspace, name)), strings.Join(f.lines[name], ""); got != want {
			t.Errorf("undoing gave %q, want %q", got, want)
		}
	}
	return ""
}

func TestRealLoadersSeeTheSameValuesAfterAnImport(t *testing.T) {
	for _, p := range testloaders.All(t) {
		t.Run(p.Dialect.Name, func(t *testing.T) {
			t.Parallel()
			t.Run("everyday", func(t *testing.T) { everydayProject(t, p) })
			lines, dropped := 0, 0
			for seed := range *projects {
				g, f := testloaders.NewGenerator(seed), family{[]string{".env.development", ".env"}, map[string][]string{}}
				if p.Loader == dotenv.Next || p.Loader == dotenv.Vite {
					f.names = append(f.names, ".env.local")
				}
				env, lineEnd := []string{"FROM_SHELL=shell"}, "\n"
				if p.Loader != dotenv.Shell { // which keeps a CR, and replaces what is set
					env, lineEnd = append(env, testloaders.Names[seed*5%len(testloaders.Names)]+"=preset"), []string{"\n", "\r\n"}[seed%2]
				}
				for i, name := range f.names {
					f.lines[name] = g.File(p.Dialect, []int{4, 14, 3}[i], lineEnd)
					lines += len(f.lines[name])
				}
				for refusal := importAndCompare(t, p, f, g.Secrets, env...); refusal != ""; refusal = importAndCompare(t, p, f, g.Secrets, env...) {
					t.Log(strings.TrimSpace(refusal))
					f.drop(t, refusal)
					dropped++
				}
			}
			if t.Logf("stopped at %d of %d lines", dropped, lines); dropped > lines/10 {
				t.Error("stopping is no way to be right")
			}
		})
	}
}

// everydayProject has what people really write, and so must not stop.
func everydayProject(t *testing.T, p testloaders.Program) {
	var secrets []string
	line := func(text string) string {
		secrets = append(secrets, testsecret.From(text, testsecret.Alnum, 24))
		return strings.ReplaceAll(text, "<>", secrets[len(secrets)-1]) + "\n"
	}
	f := family{[]string{".env.development", ".env"}, map[string][]string{
		".env.development": {line("API_KEY=<>"), line("LEVEL=debug")},
		".env": {
			line("# The shop"), line("HOST=db"), line("LEVEL=info"), line("API_KEY=<> # live"), line("export DB_PASSWORD=<>"),
			line("DATABASE_URL=postgres://app:${DB_PASSWORD}@${HOST}/app"), line("CACHE_URL=redis://app:<>@${HOST}/0"),
			line(`SESSION_SECRET="<>\$x\ty"`), line("MAIL_TOKEN='<>\nsecond line'"),
		},
	}}
	if p.Loader != dotenv.Shell {
		f.lines[".env"] = append(f.lines[".env"], line("2FA_SECRET=<>$$b"), line(`NOTE='It\'s open'`))
	}
	if refusal := importAndCompare(t, p, f, secrets); refusal != "" {
		t.Error(refusal)
	}
}

// A composed project's containers must get what they got before, with no value on disk.
func TestComposeShowsWhatItShowedBefore(t *testing.T) {
	const web = "services:\n  web:\n    image: app\n"
	for name, tc := range map[string]struct {
		files map[string]string
		// line is run by a shell, with RUN for nothing, or for Tongs. If stops is set, that must be said instead.
		line, stops string
	}{
		"interpolation": {files: map[string]string{"compose.yaml": web + "    environment: [API_KEY, 'URL=${URL}']"}},
		"env_file":      {files: map[string]string{"compose.yaml": web + "    env_file: .env\n    environment: {DB_PASSWORD: own}"}},
		"the shell does not win there": {
			files: map[string]string{"compose.yaml": web + "    env_file: [.env]"}, line: "API_KEY=shell RUN docker-compose config",
		},
		"a file for each service": {files: map[string]string{
			"compose.yaml": web + "    env_file: [.env, {path: .env.web}, {path: .env.none, required: false}]\n  db: {image: db, env_file: .env.db}",
			".env.web":     "API_KEY=<>web\nEXTRA=${DB_PASSWORD}", ".env.db": "API_KEY=<>db",
		}},
		"anchors, extends and an override": {files: map[string]string{
			"docker-compose.yml":          "x-base: &base {image: app, env_file: .env}\nservices:\n  web: {<<: *base}\n  job: {extends: web}\n  cron: {extends: {file: sub/base.yml, service: base}}",
			"docker-compose.override.yml": "services: {web: {environment: [API_KEY=own]}}",
			"sub/base.yml":                "services: {base: {image: app, env_file: ../.env}}",
		}},
		"named files": {
			files: map[string]string{"ops/dev.yml": web + "    env_file: ../.env\n    command: $API_KEY"},
			line:  "RUN docker-compose -p shop --env-file .env -f ops/dev.yml config",
		},
		"from a subfolder": {files: map[string]string{"compose.yaml": web + "    env_file: .env", "src/a": ""}, line: "cd src; RUN docker-compose config"},
		"through make":     {files: map[string]string{"compose.yaml": web + "    env_file: .env", "Makefile": "all:\n\t@docker-compose config"}, line: "RUN make"},
		"through make, with another mode's file": {
			files: map[string]string{"compose.yaml": web + "    env_file: .env.web", ".env.web": "WEB_TOKEN=<>web", "Makefile": "all:\n\t@docker-compose config"},
			line:  "RUN_TEST make", stops: "none of this command's files",
		},
		"a script with -f": {files: map[string]string{"dev.yml": web + "    env_file: .env"}, line: "RUN sh -c 'docker-compose -f dev.yml config'", stops: "with -f"},
		"include": {
			files: map[string]string{"compose.yaml": "include: [web.yaml]", "web.yaml": web + "    env_file: .env"}, stops: "list those variables under its environment",
		},
		"read otherwise by the application": {
			files: map[string]string{"compose.yaml": web + "    env_file: .env", "package.json": `{"dependencies": {"dotenv": "18"}}`},
			stops: "line 2: before the import, Compose read DB_PASSWORD otherwise",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.env = append(u.env, "PATH="+filepath.Dir(testloaders.Compose())+":"+os.Getenv("PATH"))
			tc.files[".env"] = "API_KEY=<>\nDB_PASSWORD=<>a$$b\nHOST=db\nURL=postgres://app:${DB_PASSWORD}@${HOST}/app\n"
			for name, text := range tc.files {
				writeIn(t, u.workspace, name, strings.ReplaceAll(text, "<>", u.secret("key")))
			}
			if tc.line == "" {
				tc.line = "RUN docker-compose config"
			}
			before, problems, err := u.apart("sh", "-c", strings.NewReplacer("RUN_TEST", "", "RUN", "").Replace(tc.line))
			if err != nil || !strings.Contains(before, u.secret("key")) {
				t.Fatalf("%v: %s%s", err, before, problems)
			}
			u.tongs("", "secret", "import", "--rewrite", "--project", "shop", "--no-ask", "--loader", map[bool]string{true: "compose", false: "dotenv"}[tc.files["package.json"] == ""])
			run := binary(t, "cmd/tongs") + " run --raw "
			after, problems, err := u.apart("sh", "-c", strings.NewReplacer("RUN_TEST", run+"--mode test --", "RUN", run+"--").Replace(tc.line))
			if tc.stops != "" {
				if err == nil || after != "" || !strings.Contains(problems, tc.stops) {
					t.Errorf("want a stop that says %q, got %v: %s%s", tc.stops, err, after, problems)
				}
			} else if diff := cmp.Diff(before, after); err != nil || diff != "" {
				t.Errorf("%v: %s%s", err, problems, diff)
			}
		})
	}
}
