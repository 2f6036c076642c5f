package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWherePluginsAreFound(t *testing.T) {
	u, secrets := newUser(t), t.TempDir()
	must(t, os.WriteFile(filepath.Join(secrets, "key"), []byte(u.secret("key")), 0o600))
	built := binary(t, "examples/plugin")
	program, err := os.ReadFile(built)
	must(t, err)
	name := "tongs-plugin-files" + filepath.Ext(built)
	install := func(dir string) string {
		must(t, os.MkdirAll(dir, 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), program, 0o700))
		return filepath.Join(dir, name)
	}
	try := func(keys, want string) {
		t.Helper()
		u.configure(fmt.Sprintf("[commands.probe]\npath = %q\nsecrets = ['files://*']\n[resolvers.files]\ndir = %q\n%s\n",
			binary(t, "internal/test/e2e/testdata/probe"), secrets, keys))
		out, _ := u.command(binary(t, "cmd/tongs"), "call", "exec", `{"command": "probe", "env": {"A": "{{files://key}}"}}`).CombinedOutput()
		if _, _ = u.heard.Write(out); !strings.Contains(string(out), want) {
			t.Errorf("with %s, want %q, got %s", keys, want, out)
		}
	}
	const works = "A=[hidden:files://key]"

	planted := install(u.workspace)
	u.env = append(u.env, "PATH="+u.workspace)
	try(`plugin = "files"`, filepath.Join("plugins", "tongs-plugin-files"))
	try(fmt.Sprintf("path = %q", planted), "in the workspace")
	try(fmt.Sprintf("path = %q\nsha256 = '%x'", planted, sha256.Sum256(program)), works)
	try(fmt.Sprintf("path = %q\nsha256 = '%x'", planted, sha256.Sum256(nil)), "SHA-256")
	install(filepath.Join(u.tongsHome(), "plugins"))
	try(`plugin = "files"`, works)
	try("plugin = 'files'\ndri = 'x'", "dri")
}
