package command

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/tongs/tongs/internal/lazy"
	"github.com/tongs/tongs/ref"
)

// A Recipe says how to ask a manager's program. Only Command is required.
//
// In an argument, {path} stands for the reference's path, and any other {name} for one of
// Segments or a setting. If Command uses no part of the path, it must print all the secrets
// as a JSON object, and the path leads through that.
type Recipe struct {
	// Command prints a secret.
	Command []string `toml:"command,omitempty"`
	// Segments names the parts of a path. The last takes all that is left.
	Segments []string `toml:"segments,omitempty"`
	// Defaults are for the settings that need not be given.
	Defaults map[string]string `toml:"defaults,omitempty"`

	// Exact says that the program adds no line break to a value, and wants none after one.
	Exact bool `toml:"exact,omitempty"`
	// FromStderr is a regular expression whose groups pick the value from Command's error
	// output. One that is named hex is decoded.
	FromStderr string `toml:"from_stderr,omitempty"`
	// Field is the JSON field that a reference without one means.
	Field string `toml:"field,omitempty"`
	// FirstLine names a field that holds the output's first line.
	FirstLine string `toml:"first_line,omitempty"`
	// Match lists JSON fields of which one must equal the path. It is for a program that
	// searches, and so could answer with a secret that is out of scope.
	Match []string `toml:"match,omitempty"`
	// NotFound is a regular expression for the error output that means a missing secret,
	// and NotASecret one for output that means so although the program succeeds.
	NotFound   string `toml:"not_found,omitempty"`
	NotASecret string `toml:"not_a_secret,omitempty"`
	// SignIn tells a person what to do after any other failure.
	SignIn string `toml:"sign_in,omitempty"`

	// List prints names, one to a line. ListFolder takes those of the files in a folder
	// instead: the first whose $VARIABLES are set.
	List       []string `toml:"list,omitempty"`
	ListFolder []string `toml:"list_folder,omitempty"`
	// ListLines is a regular expression whose group picks the name from a line. ListJSON
	// makes it from the {fields} of each object, where List prints a JSON array.
	ListLines string `toml:"list_lines,omitempty"`
	ListJSON  string `toml:"list_json,omitempty"`
	// Store reads a value from standard input. Delete removes one.
	Store  []string `toml:"store,omitempty"`
	Delete []string `toml:"delete,omitempty"`
	// Check succeeds if the manager can be used.
	Check []string `toml:"check,omitempty"`

	// Inherit names the variables that the program signs in with, which other commands
	// must not get, and Share those that they may. Patterns such as OP_* work.
	Inherit []string `toml:"inherit,omitempty"`
	Share   []string `toml:"share,omitempty"`
	// Env sets further variables, and Stdin is the program's input. Only these two may
	// hold {{references}}, themselves or through a setting.
	Env   map[string]string `toml:"env,omitempty"`
	Stdin string            `toml:"stdin,omitempty"`
}

//go:embed presets.toml
var presets []byte

// Presets returns the built-in recipes by name. The caller may change them.
func Presets() (all map[string]Recipe) {
	if err := toml.Unmarshal(presets, &all); err != nil {
		panic(err)
	}
	return all
}

// slot matches a {name}, and the ${name} and {{text}} that are none.
var slot = lazy.Regexp(`\{\{.*?\}\}|\$?\{[A-Za-z_][\w.]*\}`)

// fill replaces each {name} in text. A value is never filled in again.
func fill(text string, value func(name string) string) string {
	return slot().ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '$' || found[1] == '{' {
			return found
		}
		return value(strings.Trim(found, "{}"))
	})
}

func slots(texts ...string) (names []string) {
	for _, text := range texts {
		fill(text, func(name string) string { names = append(names, name); return "" })
	}
	return names
}

func (r Recipe) commands() [][]string {
	return slices.DeleteFunc([][]string{r.Command, r.List, r.Store, r.Delete, r.Check}, func(argv []string) bool { return len(argv) == 0 })
}

func (r Recipe) inputs() []string { return append(slices.Sorted(maps.Values(r.Env)), r.Stdin) }

func (r Recipe) isOfPath(name string) bool {
	return name == "path" || slices.Contains(r.Segments, name)
}

// printsAll reports whether Command prints every secret at once.
func (r Recipe) printsAll() bool { return !slices.ContainsFunc(slots(r.Command...), r.isOfPath) }

// Settings returns the names of the settings that r takes, sorted.
func (r Recipe) Settings() []string {
	names := slices.DeleteFunc(slots(slices.Concat(append(r.commands(), r.inputs())...)...), r.isOfPath)
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Validate checks r with its settings. Its errors quote no value.
func (r Recipe) Validate(settings map[string]string) error {
	if len(r.Command) == 0 {
		return errors.New(`it needs a command, such as ["some-cli", "read", "{path}"]`)
	}
	takes := r.Settings()
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if !slices.Contains(takes, name) {
			return fmt.Errorf("unknown setting %s (it takes: %s)", name, cmp.Or(strings.Join(takes, ", "), "none"))
		}
	}
	value := func(name string) string { return cmp.Or(settings[name], r.Defaults[name]) }
	if missing := slices.DeleteFunc(takes, func(name string) bool { return value(name) != "" }); len(missing) > 0 {
		return fmt.Errorf("it needs a setting for %s", strings.Join(missing, " and "))
	}
	for _, argv := range r.commands() {
		if argv[0] == "" || slots(argv[0]) != nil {
			return errors.New("a command must start with its program, spelled out")
		}
		if t, err := ref.ParseTemplate(fill(strings.Join(argv, " "), value)); err != nil || len(t.Refs()) > 0 {
			return errors.New("any user can see a program's arguments, so a {{reference}} may stand only in env or stdin")
		}
	}
	if slices.ContainsFunc(slots(slices.Concat(r.List, r.Check, r.inputs())...), r.isOfPath) {
		return errors.New("a path may stand only in command, store and delete")
	}
	for _, glob := range slices.Concat(r.Inherit, r.Share, slices.Collect(maps.Keys(r.Env))) {
		if _, err := path.Match(glob, ""); err != nil || glob == "" || strings.ContainsAny(glob, "= ") {
			return errors.New("inherit, share and env take variables' names, and the first two patterns such as OP_*")
		}
	}
	for key, pattern := range map[string]string{"not_found": r.NotFound, "not_a_secret": r.NotASecret, "list_lines": r.ListLines, "from_stderr": r.FromStderr} {
		if _, err := regexp.Compile(pattern); err != nil {
			return fmt.Errorf("%s is no regular expression", key)
		}
	}
	return nil
}

// matches is false for an empty pattern. Validate has compiled it before.
func matches(pattern, text string) bool {
	return pattern != "" && regexp.MustCompile(pattern).MatchString(text)
}
