//go:build integration

package dotenv_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/internal/test/testloaders"
)

var seeds = flag.Int("seeds", 12, "how many pairs of files each real loader reads")

func TestDialectsReadAsTheRealLoaders(t *testing.T) {
	for _, p := range testloaders.All(t) {
		t.Run(p.Dialect.Name, func(t *testing.T) {
			t.Parallel()
			for seed := range *seeds {
				compare(t, p, seed)
			}
		})
	}
}

func compare(t *testing.T, p testloaders.Program, seed int) {
	g, dir, names := testloaders.NewGenerator(seed), t.TempDir(), []string{".env.development", ".env"}
	env := map[string]string{"FROM_SHELL": "shell", "HOME": dir}
	lineEnd := "\n"
	if p.Loader != dotenv.Shell { // which keeps a CR, and replaces what is set
		env[testloaders.Names[seed%len(testloaders.Names)]] = []string{"preset", `pre\$et`, ""}[seed%3]
		lineEnd = []string{"\n", "\r\n"}[seed%2]
	}
	var files []*dotenv.File
	for i, name := range names {
		files = append(files, &dotenv.File{Text: strings.Join(g.File(p.Dialect, 5+15*i, lineEnd), "")})
		if err := os.WriteFile(filepath.Join(dir, name), []byte(files[i].Text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	argv := p.Command(t, dir, "development", names, testloaders.Names)
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Errorf("seed %d: %v\n%s", seed, err, &stderr)
		return
	}
	want, got := p.Values(t, out, testloaders.Names), p.Dialect.Load(files, env, nil)
	for _, name := range testloaders.Names {
		value, set := got[name]
		if !set {
			value, set = env[name]
		}
		if loaded, isSet := want[name]; dotenv.IsKnown(value) && (value != loaded || set != isSet) {
			t.Errorf("seed %d: %s is %q (%v), want %q (%v), from\n%q\n%q", seed, name, value, set, loaded, isSet, files[0].Text, files[1].Text)
			return
		}
	}
}
