//go:build integration

package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testvault"
)

// A stack runs a copy of the folder deploy without Docker. Compose reads the files, and
// bubblewrap gives each service its mounts on a read-only root, so that only what lies in
// a volume survives. This machine's programs stand in for the images', and its loopback
// for their network.
type stack struct {
	*user
	dir, volumes string
	toLoopback   *strings.Replacer
}

// A composed service is one as Compose resolves it.
type composed struct {
	Entrypoint, Command []string
	Environment         map[string]string
	Tmpfs               []string
	Volumes             []struct{ Type, Source, Target string }
	Secrets             []struct{ Source, Target string }
	Healthcheck         struct{ Test []string }
}

func newStack(t *testing.T) stack {
	vault := testvault.FreePort(t)
	port, err := strconv.Atoi(vault)
	must(t, err)
	s := stack{newUser(t), t.TempDir(), t.TempDir(), strings.NewReplacer(
		"0.0.0.0", "127.0.0.1", ":8200", ":"+vault, ":8201", ":"+strconv.Itoa(port+1), ":8443", ":"+testvault.FreePort(t),
	)}
	files, err := filepath.Glob(filepath.Join(root, "deploy", "*.*")) // and not a developer's own keys
	must(t, err)
	for _, name := range files {
		s.write(filepath.Base(name), s.toLoopback.Replace(readText(t, name)))
	}
	s.write("hosts", "127.0.0.1 localhost openbao\n")
	s.write("mlock.hcl", "disable_mlock = true\n")
	return s
}

func readText(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	must(t, err)
	return string(text)
}

func (s stack) path(name string) string { return filepath.Join(s.dir, name) }

func (s stack) write(name, text string) { must(s.t, os.WriteFile(s.path(name), []byte(text), 0o600)) }

// A container prepares commands in one service.
type container struct {
	composed
	stack  stack
	mounts []string
}

func (s stack) container(name string) container {
	compose, err := filepath.Abs(filepath.Join(root, ".tools/compose/bin/docker-compose"))
	must(s.t, err)
	var project struct {
		Services map[string]composed
		Secrets  map[string]struct{ File string }
	}
	// It warns of what it does not understand, which is then no JSON.
	must(s.t, json.Unmarshal([]byte(s.run("", compose, "-f", s.path("compose.yaml"), "-f", s.path("sandbox.yaml"), "config", "--format", "json")), &project))

	c := container{composed: project.Services[name], stack: s}
	// /proc is whole, as sandbox.yaml asks. Of a new one, bubblewrap covers parts when root runs it.
	c.mounts = strings.Fields(`--unshare-user --uid 10001 --gid 10001 --cap-drop ALL --die-with-parent --bind /proc /proc --dev /dev
		--ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 --tmpfs /usr/local/bin --chdir /`)
	c.mount("--ro-bind", s.path("hosts"), "/etc/hosts")
	for _, dir := range c.Tmpfs {
		c.mount("--tmpfs", dir)
	}
	for _, v := range c.Volumes {
		if v.Type == "bind" {
			c.mount("--ro-bind", v.Source, v.Target)
			continue
		}
		must(s.t, os.MkdirAll(filepath.Join(s.volumes, v.Source), 0o700))
		c.mount("--bind", filepath.Join(s.volumes, v.Source), v.Target)
	}
	for _, secret := range c.Secrets {
		c.mount("--ro-bind", project.Secrets[secret.Source].File, secret.Target)
	}
	return c
}

func (c *container) mount(args ...string) { c.mounts = append(c.mounts, args...) }

func (s stack) openbao() container {
	c, program := s.container("openbao"), testvault.Program(s.t)
	c.mount("--ro-bind", program, "/usr/local/bin/bao")
	if filepath.Base(program) == "vault" { // which demands a setting that OpenBao has dropped
		c.mount("--ro-bind", s.path("mlock.hcl"), "/openbao/config/mlock.hcl")
	}
	c.set(testvault.Isolated("/tmp")...)
	for name, value := range maps.Clone(c.Environment) {
		c.set(strings.Replace(name, "BAO_", "VAULT_", 1) + "=" + value)
	}
	return c
}

// tongsImage is the service tongs, with what the Dockerfile adds.
func (s stack) tongsImage() container {
	c, dockerfile := s.container("tongs"), s.toLoopback.Replace(readText(s.t, filepath.Join(root, "Dockerfile")))
	instruction := func(name string) string {
		return regexp.MustCompile(`(?m)^` + name + ` (.*)$`).FindStringSubmatch(dockerfile)[1]
	}
	must(s.t, json.Unmarshal([]byte(instruction("ENTRYPOINT")), &c.Entrypoint))
	must(s.t, json.Unmarshal([]byte(instruction("CMD")), &c.Command))
	c.set(strings.Fields(instruction("ENV"))...)
	c.mount("--dir", c.Environment["HOME"])
	for _, program := range []string{"tongs", "tongs-plugin-openbao"} {
		c.mount("--ro-bind", binary(s.t, "cmd/"+program), "/usr/local/bin/"+program)
	}
	return c
}

func (c *container) set(variables ...string) {
	if c.Environment == nil {
		c.Environment = map[string]string{}
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		c.Environment[name] = value
	}
}

// main prepares the service's own process.
func (c container) main() *exec.Cmd { return c.exec(slices.Concat(c.Entrypoint, c.Command)...) }

func (c container) exec(args ...string) *exec.Cmd {
	cmd := c.stack.command("bwrap", slices.Concat(c.mounts, []string{"--remount-ro", "/"}, args)...)
	cmd.Env = []string{"PATH=/usr/local/bin:/usr/bin"}
	for name, value := range c.Environment {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// output returns what a command, which must succeed, prints. That may be a secret.
func (c container) output(stdin string, args ...string) string {
	c.stack.t.Helper()
	var stderr strings.Builder
	cmd := c.exec(args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		c.stack.t.Fatalf("%q: %v\n%s", args, err, &stderr)
	}
	return string(out)
}
