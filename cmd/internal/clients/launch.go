package clients

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"mvdan.cc/sh/v3/shell"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tongs/tongs/internal/workspace"
)

const (
	homeVariable    = "TONGS_HOME"
	storageVariable = "TONGS_KEY_STORAGE"
	workspaceFlag   = "--workspace"
)

// A Launch says how a client starts Tongs. It has no place for a secret.
type Launch struct {
	// Program and TongsHome are absolute.
	Program, TongsHome string
	// KeyStorage is the value of TONGS_KEY_STORAGE, if it has one.
	KeyStorage string
	// Forward names the variables that the configuration reads, and Ambient those that
	// tell the way to the keyring and the network. The client passes on both kinds
	// from its own environment.
	Forward, Ambient []string
}

var ambient = strings.Fields(`DBUS_SESSION_BUS_ADDRESS HTTPS_PROXY HTTP_PROXY NO_PROXY https_proxy http_proxy no_proxy
	SSL_CERT_DIR SSL_CERT_FILE`)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// NewLaunch returns the launch of this program, as it is run now.
func NewLaunch(tongsHome string, variables []string) (l Launch, err error) {
	l = Launch{TongsHome: tongsHome, KeyStorage: os.Getenv(storageVariable)}
	for _, name := range ambient {
		if os.Getenv(name) != "" {
			l.Ambient = append(l.Ambient, name)
		}
	}
	for _, name := range variables {
		// A basic one arrives anyway, and no client can spell an odd name.
		if variableName.MatchString(name) && !slices.Contains(basics, name) && !slices.Contains(l.Ambient, name) {
			l.Forward = append(l.Forward, name)
		}
	}
	l.Program, err = self()
	return l, err
}

func (l Launch) passedOn() []string { return slices.Concat(l.Ambient, l.Forward) }

// self returns the path of this program. It prefers the link through which it was
// started, as a package manager keeps that and moves the file on each upgrade.
func self() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	if named, err := exec.LookPath(os.Args[0]); err == nil {
		if named, err = filepath.Abs(named); err == nil && workspace.Follow(named) == workspace.Follow(program) {
			return named, nil
		}
	}
	return program, nil
}

// check refuses a path that a client would not take as it is written.
func (l Launch) check(p Place) error {
	for _, path := range []string{l.Program, l.TongsHome, p.Workspace} {
		if strings.Contains(path, "$") || !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) {
			return fmt.Errorf("%q holds a $ or a character that is not text, which clients misread; move or rename it", path)
		}
	}
	return nil
}

// settings returns the variables that are written with their values.
func (l Launch) settings() map[string]string {
	env := map[string]string{homeVariable: l.TongsHome}
	if l.KeyStorage != "" {
		env[storageVariable] = l.KeyStorage
	}
	return env
}

// A server is an entry in a client's list.
type server struct {
	Command string            `json:"command" toml:"command"`
	Args    []string          `json:"args" toml:"args"`
	Env     map[string]string `json:"env" toml:"env"`
	EnvVars []string          `json:"-" toml:"env_vars"`
}

var errForeign = errors.New("it has a server named tongs that is not `tongs serve`; rename or delete that")

func (s server) isTongs() bool { return len(s.Args) > 0 && s.Args[0] == "serve" }

// workspace returns the folder that the arguments name, if they do.
func (s server) workspace() string {
	if i := slices.Index(s.Args, workspaceFlag); i >= 0 && i+1 < len(s.Args) {
		return s.Args[i+1]
	}
	return ""
}

// argsFor returns the arguments for a workspace, with whatever a person has added.
func (s server) argsFor(workspace string) []string {
	args := slices.DeleteFunc(slices.Clone(s.Args), func(arg string) bool { return strings.HasPrefix(arg, workspaceFlag+"=") })
	if len(args) == 0 {
		args = []string{"serve"}
	}
	if i := slices.Index(args, workspaceFlag); i >= 0 {
		return slices.Replace(args, i+1, min(i+2, len(args)), workspace)
	}
	return append(args, workspaceFlag, workspace)
}

// hookCommand returns the line that a client's shell runs. It names the home folder
// by a flag, as shells do not agree on how to set a variable.
func (l Launch) hookCommand(c Client, p Place) string {
	words := []string{l.Program, "hook", c.Name, "--home", l.TongsHome, workspaceFlag, p.Workspace}
	for i, word := range words {
		words[i], _ = syntax.Quote(filepath.ToSlash(word), syntax.LangPOSIX) // check has refused what cannot be quoted
	}
	if runtime.GOOS == "windows" && c.Name != "claude" { // which runs hooks in Git's bash; the others use PowerShell
		return "& " + strings.Join(words, " ")
	}
	return strings.Join(words, " ")
}

// hookWords splits a command that hookCommand wrote. It returns nil for any other.
func (c Client) hookWords(command string) []string {
	words, err := shell.Fields(strings.TrimPrefix(command, "& "), func(string) string { return "" })
	if err != nil || len(words) != 7 || !slices.Equal(words[1:4], []string{"hook", c.Name, "--home"}) {
		return nil
	}
	return words
}

// basics are about all that the strictest clients give a server.
var basics = strings.Fields(`HOME LOGNAME PATH SHELL TERM USER APPDATA HOMEDRIVE HOMEPATH LOCALAPPDATA
	PROCESSOR_ARCHITECTURE PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE`)

// Try starts the server as a client would, from another folder and with few variables,
// and returns how many tools it offers. It also opens the store, whose key may be out
// of reach there. It forwards no credential, as a wrapping token works only once.
func (l Launch) Try(ctx context.Context, p Place) (tools int, _ error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var said bytes.Buffer
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, l.Program, args...)
		cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = os.TempDir(), l.strippedEnv(), &said, time.Second
		return cmd
	}
	failed := func(what string, err error) error {
		if text := strings.TrimSpace(said.String()); text != "" {
			err = errors.New(strings.TrimPrefix(text, "tongs: "))
		}
		return fmt.Errorf("started as a client would start it, Tongs %s: %w", what, err)
	}
	if err := command("secret", "list").Run(); err != nil {
		return 0, failed("cannot open its store", err)
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "tongs init"}, nil)
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: command(server{}.argsFor(p.Workspace)...)}, nil)
	if err != nil {
		return 0, failed("does not answer", err)
	}
	list, err := session.ListTools(ctx, nil)
	if err := errors.Join(err, session.Close()); err != nil {
		return 0, failed("does not list its tools", err)
	}
	return len(list.Tools), nil
}

func (l Launch) strippedEnv() (env []string) {
	for _, name := range slices.Concat(basics, l.Ambient) {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range l.settings() {
		env = append(env, name+"="+value)
	}
	return env
}
