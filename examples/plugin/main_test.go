package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/plugin"
	"github.com/tongs/tongs/resolver/resolvertest"
)

func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == "as-plugin" {
		main()
	}
	m.Run()
}

func TestFiles(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, value := t.TempDir(), testsecret.New("file")
	must(os.WriteFile(filepath.Join(dir, "db_password"), []byte(value+"\r\n"), 0o600))
	self, err := os.Executable()
	must(err)
	settings, err := json.Marshal(map[string]string{"dir": dir})
	must(err)
	files, err := plugin.New(mask.New(), plugin.Config{Name: "files", Path: self, Args: []string{"as-plugin"}, Settings: settings})
	must(err)
	defer func() { must(files.Close()) }()

	resolvertest.Run(t, resolvertest.Fixture{
		Resolver: files,
		Existing: ref.MustParse("files://db_password"),
		Value:    resolver.NewSecret(value),
		Missing:  ref.MustParse("files://other"),
	})

	if runtime.GOOS != "windows" { // where a link takes a privilege
		outside := filepath.Join(t.TempDir(), "outside")
		must(os.WriteFile(outside, []byte(value), 0o600))
		must(os.Symlink(outside, filepath.Join(dir, "link")))
		if _, err := files.Resolve(t.Context(), ref.MustParse("files://link")); !errors.Is(err, resolver.ErrDenied) {
			t.Errorf("a link out of the folder: %v", err)
		}
	}
}
