// Package testloaders runs the real libraries that load .env files, as .ci/install has
// installed them, and makes up files for them.
package testloaders

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/dotenv"
)

// A Program loads files with one dialect's library, and prints what it then has.
type Program struct {
	Loader dotenv.Loader
	// Major is its version, if several are tested.
	Major   int
	Dialect *dotenv.Dialect

	godotenv string
}

func here(parts ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(file)}, parts...)...)
}

// Compose returns the path of Docker Compose.
func Compose() string { return here("../../../.tools/compose/bin/docker-compose") }

// Modules returns the node_modules folder that holds the libraries for JavaScript.
func Modules() string { return here("testdata", "node_modules") }

// All returns a program for each dialect of each loader.
func All(t testing.TB) (all []Program) {
	godotenv := filepath.Join(t.TempDir(), "godotenv")
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", godotenv, ".")
	build.Dir = here("godotenv")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	majors := map[dotenv.Loader][]int{dotenv.DotenvExpand: {10, 13, 1000}, dotenv.Vite: {7, 8}}
	for _, loader := range dotenv.Loaders {
		if majors[loader] == nil {
			majors[loader] = []int{0}
		}
		for _, major := range majors[loader] {
			all = append(all, Program{loader, major, loader.DialectsOf(major)[0], godotenv})
		}
	}
	return all
}

const python = `import json, os, sys
sys.path.insert(0, sys.argv[1])
import dotenv
for name in sys.argv[2:]: dotenv.load_dotenv(name)
print(json.dumps(dict(os.environ)))`

// Command returns what loads files in dir, of which the first wins. A framework finds
// them itself, by mode. Compose is asked for names.
func (p Program) Command(t testing.TB, dir, mode string, files, names []string) []string {
	script := []string{here("testdata", "load.js"), strings.ReplaceAll(strings.ToLower(p.Dialect.Name), " ", "-"), mode}
	var flags []string
	sources := "set -a"
	for _, file := range slices.Backward(files) {
		flags, sources = append(flags, "--env-file="+file), sources+"; . ./"+file
	}
	switch p.Loader {
	case dotenv.Node:
		return slices.Concat([]string{"node"}, flags, script)
	case dotenv.Python:
		return append([]string{"python3", "-I", "-c", python, here("../../../.tools/python-dotenv")}, files...)
	case dotenv.Godotenv:
		return append([]string{p.godotenv}, files...)
	case dotenv.Shell:
		return []string{"bash", "-c", sources + `; exec "$0" ` + os.DevNull, p.godotenv}
	case dotenv.Compose:
		model, err := json.Marshal(map[string]any{"name": "app", "services": map[string]any{"app": map[string]any{"image": "app", "environment": names}}})
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, "compose.yaml"), model, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		return slices.Concat([]string{Compose()}, flags, []string{"config", "--format=json"})
	}
	return slices.Concat([]string{"node"}, script, files)
}

// Values returns those of names that a program has printed.
func (p Program) Values(t testing.TB, output []byte, names []string) map[string]string {
	t.Helper()
	var model struct {
		Services struct {
			App struct{ Environment map[string]*string }
		}
	}
	values := map[string]string{}
	var err error
	if p.Loader == dotenv.Compose {
		err = json.Unmarshal(output, &model)
	} else {
		err = json.Unmarshal(output, &values)
	}
	if err != nil {
		t.Fatalf("%v in %s", err, output)
	}
	for name, value := range model.Services.App.Environment {
		if value != nil {
			values[name] = strings.ReplaceAll(*value, "$$", "$")
		}
	}
	maps.DeleteFunc(values, func(name, _ string) bool { return !slices.Contains(names, name) })
	return values
}
