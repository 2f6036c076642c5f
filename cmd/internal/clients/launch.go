package clients

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"mvdan.cc/sh/v3/shell"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tongs/tongs/internal/lazy"
	"github.com/tongs/tongs/internal/workspace"
)

const (
	programName   = "tongs"
	homeVariable  = "TONGS_HOME"
	workspaceFlag = "--workspace"
)

// A Launch says how a client starts Tongs. It has no place for a secret.
type Launch struct {
	// Program and TongsHome are absolute.
	Program, TongsHome string
	// OnPath tells that Program is what a shell finds under its name.
	OnPath bool
	// Forward names the variables that the configuration reads, and Ambient those that
	// tell the way to Tongs' home, the keyring and the network. The client passes on
	// both kinds from its own environment.
	Forward, Ambient []string
}

// callTimeout is in seconds. Some clients would else end a call while a command runs or a person is asked.
const callTimeout = 3600

// own are named to a strict client even if unset, as the next person to use its files may set them.
var own = []string{homeVariable, "TONGS_KEY_STORAGE", "XDG_CONFIG_HOME"}

var ambient = strings.Fields(`DBUS_SESSION_BUS_ADDRESS HTTPS_PROXY HTTP_PROXY NO_PROXY https_proxy http_proxy no_proxy
	SSL_CERT_DIR SSL_CERT_FILE`)

var variableName = lazy.Regexp(`^[A-Za-z_]\w*$`)

// NewLaunch returns the launch of this program, as it is run now.
func NewLaunch(tongsHome string, variables []string) (l Launch, err error) {
	l = Launch{TongsHome: tongsHome}
	for _, name := range slices.Concat(own, ambient) {
		if os.Getenv(name) != "" {
			l.Ambient = append(l.Ambient, name)
		}
	}
	for _, name := range variables {
		// A basic one arrives anyway, and no client can spell an odd name.
		if variableName().MatchString(name) && !slices.Contains(basics, name) && !slices.Contains(l.Ambient, name) {
			l.Forward = append(l.Forward, name)
		}
	}
	l.Program, err = self()
	found, missing := exec.LookPath(programName)
	l.OnPath = missing == nil && workspace.Follow(found) == workspace.Follow(l.Program)
	return l, err
}

func (l Launch) passedOn(c Client) []string {
	names := slices.Concat(l.Ambient, l.Forward)
	if c.strict {
		names = append(names, own...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// command returns the program as a client's files name it, on any machine if that can be.
func (l Launch) command() string {
	if l.OnPath {
		return programName
	}
	return l.Program
}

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
func (l Launch) check() error {
	if path := l.command(); strings.Contains(path, "$") || !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) {
		return fmt.Errorf("%q holds a $ or a character that is not text, which clients misread; move or rename it", path)
	}
	return nil
}

// A server is Tongs' entry in a client's list.
type server struct {
	Command string            `toml:"command"`
	Args    []string          `toml:"args"`
	Env     map[string]string `toml:"env"`
	EnvVars []string          `toml:"env_vars"`
	Timeout float64           `toml:"tool_timeout_sec"`
}

var errForeign = errors.New("it has a server named tongs that is not `tongs serve`; rename or delete that")

func (s server) isTongs() bool { return len(s.Args) > 0 && s.Args[0] == "serve" }

// workspace returns the folder that the arguments name, if they do.
func (s server) workspace() string { return flagValue(s.Args, workspaceFlag) }

func flagValue(args []string, flag string) string {
	if i := slices.Index(args, flag); i >= 0 && i+1 < len(args) {
		return args[i+1]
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

// orRefuse stops a call when the program is missing or has crashed.
const orRefuse = " || exit 2"

// hookCommand returns the line that a client's shell runs.
func (l Launch) hookCommand(c Client) string {
	program, _ := syntax.Quote(filepath.ToSlash(l.command()), syntax.LangPOSIX) // check has refused what cannot be quoted
	if runtime.GOOS == "windows" && c.hooks.dialect != "claude" && !l.OnPath {  // which runs hooks in Git's bash; the others use PowerShell
		program = "& " + program
	}
	line := program + " hook " + c.hooks.dialect
	if c.hooks.lenient && runtime.GOOS != "windows" { // where PowerShell may run the line, and cannot parse this
		line += orRefuse
	}
	return line
}

// hookWords splits a command that runs Tongs' hook. It returns nil for any other.
func (c Client) hookWords(command string) []string {
	words, err := shell.Fields(strings.TrimSuffix(strings.TrimPrefix(command, "& "), orRefuse), func(string) string { return "" })
	if err != nil || len(words) < 3 || words[1] != "hook" || words[2] != c.hooks.dialect {
		return nil
	}
	if len(words) > 3 && words[3] == "--home" || strings.HasPrefix(filepath.Base(words[0]), programName) { // other programs have hooks too
		return words
	}
	return nil
}

// basics are about all that the strictest clients give a server.
var basics = strings.Fields(`HOME LOGNAME PATH SHELL TERM USER APPDATA HOMEDRIVE HOMEPATH LOCALAPPDATA
	PROCESSOR_ARCHITECTURE PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE`)

// Try starts the server as a client would, with few variables,
// and returns how many tools it offers. It also opens the store, whose key may be out
// of reach there. It forwards no credential, as a wrapping token works only once.
func (l Launch) Try(ctx context.Context, p Place) (tools int, _ error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var said bytes.Buffer
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, l.Program, args...)
		cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = p.Workspace, l.strippedEnv(), &said, time.Second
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
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: command(server{}.argsFor(".")...)}, nil)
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
	return env
}
