package project

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/advice"
	"github.com/tongs/tongs/internal/dotenv"
)

var (
	composeFiles     = []string{"compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"}
	composeOverrides = []string{"compose.override.yml", "compose.override.yaml", "docker-compose.override.yml", "docker-compose.override.yaml"}
	// composeValued are the options before Compose's subcommand that take a value.
	composeValued = strings.Fields("-f --file --env-file --project-directory -p --project-name --profile --ansi --parallel --progress")
	engines       = []string{"docker", "podman", "nerdctl"}
	isEngine      = oneOf("docker podman nerdctl docker-compose podman-compose nerdctl-compose")
)

// A composeCall is which files Compose reads. Paths are absolute.
type composeCall struct {
	// direct tells that the command is Compose. Any other may start it, as make does.
	direct bool
	// optionsEnd is the index of the subcommand among the arguments, if they name the files.
	optionsEnd int
	named      bool

	files, envFiles []string
	dir, separator  string
	// borrowed tells that envFiles is the main working tree's .env, which Compose will not find.
	borrowed bool
}

func (c *composeCall) isDirect() bool { return c != nil && c.direct }

// findCompose returns what Compose reads if the command is Compose, or starts it with no options.
// It refuses a command that is seen to hand a container references in any other way.
func (e *Env) findCompose(env map[string]string) (*composeCall, error) {
	req := e.req
	if start := composeArguments(req.Command); start > 0 {
		call := parseCompose(req.Dir, req.Command[start:], env)
		call.direct, call.optionsEnd = true, call.optionsEnd+start-1
		if slices.Contains(call.files, filepath.Join(req.Dir, "-")) && slices.ContainsFunc(call.envFiles, holdsReferences) {
			return nil, fmt.Errorf("the Compose file on standard input cannot be checked for env_file, which would give containers references; save it, and name it with -f")
		}
		return call, nil
	}
	usual := parseCompose(req.Dir, nil, env)
	for _, s := range e.trace.steps {
		if err := e.noteIndirect(s, usual, with(env, s.sets)); err != nil {
			return nil, err
		}
	}
	if usual.files == nil {
		return nil, nil
	}
	return usual, nil
}

// noteIndirect looks at a step, whose arguments Tongs cannot add to. It can add only to the usual call's files.
func (e *Env) noteIndirect(s step, usual *composeCall, env map[string]string) error {
	if start := composeArguments(s.words); start > 0 {
		call := parseCompose(s.dir, s.words[start:], env)
		for _, path := range slices.Backward(s.files) {
			call.envFiles = append(call.envFiles, path)
		}
		if e.scripted = append(e.scripted, call); !call.named && slices.Equal(call.files, usual.files) {
			return nil
		}
		if model := readModel(call, env); len(model.needy()) > 0 || model.unsupported != nil {
			return advice.Add(errors.New("a script runs Compose with -f or in another folder, and an env_file would give containers references"), "run that command itself with `tongs run`")
		}
	} else if isEngine(s.words[0]) {
		paths, _ := options(s.words, "--env-file")
		for _, path := range paths {
			if holdsReferences(absolute(s.dir, path)) {
				return fmt.Errorf("%s --env-file would give the container the references in %s; pass each such variable with -e NAME, which takes Tongs' value",
					programName(s.words[0]), filepath.Base(path))
			}
		}
	}
	return nil
}

// composeArguments returns where Compose's own arguments start, or 0 if command is another.
func composeArguments(command []string) int {
	if len(command) == 0 {
		return 0
	}
	program := programName(command[0])
	if engine, ok := strings.CutSuffix(program, "-compose"); ok && slices.Contains(engines, engine) {
		return 1
	}
	for i := 1; i < len(command) && slices.Contains(engines, program); i++ {
		if command[i] == "compose" {
			return i + 1
		}
		if !strings.HasPrefix(command[i], "-") && !strings.HasPrefix(command[i-1], "-") {
			break
		}
	}
	return 0
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func parseCompose(dir string, args []string, env map[string]string) *composeCall {
	c := &composeCall{}
	for ; c.optionsEnd < len(args) && strings.HasPrefix(args[c.optionsEnd], "-"); c.optionsEnd++ {
		option, value, joined := strings.Cut(args[c.optionsEnd], "=")
		if !joined && len(option) > 2 && option[1] != '-' {
			option, value = option[:2], option[2:]
		} else if !joined && slices.Contains(composeValued, option) && c.optionsEnd+1 < len(args) {
			c.optionsEnd++
			value = args[c.optionsEnd]
		}
		switch option {
		case "-f", "--file":
			c.files, c.named = append(c.files, absolute(dir, value)), true
		case "--env-file":
			c.envFiles = append(c.envFiles, absolute(dir, value))
		case "--project-directory":
			c.dir = absolute(dir, value)
		}
	}
	c.fillIn(dir, env)
	return c
}

// fillIn finds what the options leave open, as Compose does.
func (c *composeCall) fillIn(dir string, env map[string]string) {
	if c.envFiles == nil {
		for name := range strings.FieldsFuncSeq(env["COMPOSE_ENV_FILES"], func(c rune) bool { return c == ',' }) {
			c.envFiles = append(c.envFiles, absolute(dir, name))
		}
	}
	start, isDefault := cmp.Or(c.dir, dir), c.envFiles == nil
	if isDefault && !c.named { // it may name the files
		c.envFiles = existing(filepath.Join(start, baseFile))
	}
	settings := c.environment(env, nil)
	c.separator = cmp.Or(settings["COMPOSE_PATH_SEPARATOR"], string(os.PathListSeparator))
	if listed := settings["COMPOSE_FILE"]; !c.named && listed != "" {
		for name := range strings.SplitSeq(listed, c.separator) {
			c.files = append(c.files, absolute(dir, name))
		}
	}
	for up := start; c.files == nil; up = filepath.Dir(up) {
		if path := firstFile(up, composeFiles); path != "" {
			c.files = append([]string{path}, existing(firstFile(up, composeOverrides))...)
		}
		if up == filepath.Dir(up) {
			break
		}
	}
	if c.dir == "" && c.files != nil {
		c.dir = filepath.Dir(c.files[0])
	}
	if own := filepath.Join(c.dir, baseFile); isDefault && c.dir != "" && !slices.Contains(c.envFiles, own) {
		c.envFiles = append(existing(own), c.envFiles...)
	}
	if isDefault && c.envFiles == nil && c.dir != "" {
		c.envFiles, c.borrowed = existing(filepath.Join(checkoutOf(c.dir).inMain(c.dir), baseFile)), true
	}
}

func existing(path string) []string {
	if _, err := os.Stat(path); err != nil {
		return nil
	}
	return []string{path}
}

// environment returns the variables with which Compose fills in its files, once it is started with env.
func (c *composeCall) environment(env, secrets map[string]string) map[string]string {
	var files []*dotenv.File
	for _, path := range slices.Backward(c.envFiles) {
		if f, err := ReadFile(path); err == nil { // Compose says what is wrong
			files = append(files, f)
		}
	}
	return with(dotenv.Compose.Dialects()[0].Load(files, env, secrets), env)
}
