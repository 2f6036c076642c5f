package clients

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tongs/tongs/firewall"
	"github.com/tongs/tongs/mask"
)

// A tree maps names, as the table of clients spells them, to content. A folder's ends in a slash.
type tree map[string]string

// A project is a workspace, a user's home and Tongs' own, all temporary.
type project struct {
	t      *testing.T
	place  Place
	launch Launch
}

func newProject(t *testing.T, files tree) *project {
	t.Setenv("CODEX_HOME", "")
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	program := filepath.Join(t.TempDir(), "tongs.exe")
	must(t, os.WriteFile(program, nil, 0o700))
	p := &project{t, Place{Workspace: t.TempDir(), Home: t.TempDir()}, Launch{Program: program, TongsHome: t.TempDir()}}
	for name, text := range files {
		p.write(name, text)
	}
	return p
}

func (p *project) write(name, text string) {
	p.t.Helper()
	must(p.t, os.MkdirAll(filepath.Dir(p.place.path(name)), 0o755))
	must(p.t, os.WriteFile(p.place.path(name), []byte(text), 0o600))
}

// replace changes a file as a person would.
func (p *project) replace(name, old, fresh string) {
	p.t.Helper()
	text := p.files()[name]
	wantIn(p.t, text, old)
	p.write(name, strings.Replace(text, old, fresh, 1))
}

func (p *project) files() tree {
	files := tree{}
	for prefix, dir := range map[string]string{"": p.place.Workspace, "~/": p.place.Home} {
		must(p.t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
			if err != nil || !d.Type().IsRegular() {
				files[prefix+name+"/"] = ""
				return err
			}
			text, err := os.ReadFile(p.place.path(prefix + name))
			files[prefix+name] = string(text)
			return err
		}))
	}
	return files
}

func (p *project) want(files tree) {
	p.t.Helper()
	if diff := cmp.Diff(files, p.files()); diff != "" {
		p.t.Errorf("files (-want +got):\n%s", diff)
	}
}

func (p *project) client(name string) Client {
	c, err := Named(name)
	must(p.t, err)
	return c
}

func (p *project) plan(client string) (*Plan, error) {
	fw, err := firewall.New(mask.New(), firewall.Config{Workspace: p.place.Workspace, Private: []string{p.launch.TongsHome}})
	must(p.t, err)
	return p.client(client).Install(p.t.Context(), p.place, p.launch, fw)
}

// install returns the notes.
func (p *project) install(client string) string {
	p.t.Helper()
	return p.apply(p.plan(client))
}

// remove returns the notes.
func (p *project) remove(client string) string {
	p.t.Helper()
	return p.apply(p.client(client).Remove(p.place, p.launch.TongsHome))
}

func (p *project) apply(plan *Plan, err error) string {
	p.t.Helper()
	must(p.t, err)
	must(p.t, plan.Apply())
	return strings.Join(plan.Notes, "\n")
}

// refuses checks that Install fails for the given reason, and changes nothing. It returns the message.
func (p *project) refuses(client, reason string) string {
	p.t.Helper()
	before := p.files()
	_, err := p.plan(client)
	if err == nil {
		p.t.Fatalf("got no error, want %q", reason)
	}
	wantIn(p.t, err.Error(), reason)
	p.want(before)
	return err.Error()
}

// problems returns what Inspect finds wrong with the one registration.
func (p *project) problems() string {
	p.t.Helper()
	found := Inspect(p.place, p.launch.TongsHome)
	if len(found) != 1 {
		p.t.Fatalf("found %+v, want one registration", found)
	}
	var text strings.Builder
	for _, problem := range found[0].Problems {
		text.WriteString(problem.What + ": " + problem.Fix + "\n")
	}
	return text.String()
}

// roundTrip installs twice and removes, and returns the files as they were in between.
func (p *project) roundTrip(client string) tree {
	p.t.Helper()
	before := p.files()
	p.install(client)
	installed := p.files()
	if problems := p.problems(); problems != "" {
		p.t.Error(problems)
	}
	p.install(client)
	p.want(installed)
	p.remove(client)
	p.want(before)
	return installed
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func wantNotIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("do not want %q in:\n%s", part, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
