package release

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	helpCommands = regexp.MustCompile(`(?s)\nAvailable Commands:\n(.*?)\n\n`)
	helpAliases  = regexp.MustCompile(`\nAliases:\n +(.*)`)
	// A flag's line has its letter, its name and, unless it is a switch, a word for its value.
	helpFlag     = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)( \S+)?  `)
	helpVariable = regexp.MustCompile(`\[(TONGS_\w+)\]`)
)

func programs(t *testing.T) (names []string) {
	entries, err := os.ReadDir(filepath.Join(root, "cmd"))
	must(t, err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

// commands describes the programs by their help. The clouds' plugins have none.
func commands(t *testing.T) facts {
	f, u := facts{}, newUser(t)
	for _, name := range programs(t) {
		f.offer("%s", name)
	}
	for _, name := range []string{"tongs", "tongs-agent", "tongs-plugin-openbao"} {
		describeCommand(f, u, name)
	}
	return f
}

func describeCommand(f facts, u *user, words ...string) {
	name := strings.Join(words, " ")
	help := u.run("", binary(u.t, words[0]), append(slices.Clone(words[1:]), "--help")...)
	f.offer("%s", name)
	_, flags, ok := strings.Cut(help, "\nFlags:\n")
	if !ok {
		u.t.Fatalf("the help of %s lists no flags:\n%s", name, help)
	}
	for _, m := range helpFlag.FindAllStringSubmatch(flags, -1) {
		value := ""
		if m[3] != "" && !strings.Contains(m[3], "[=") {
			value = " VALUE"
		}
		for _, flag := range m[1:3] {
			if flag != "" && m[2] != "--help" {
				f.offer("%s %s%s", name, flag, value)
			}
		}
	}
	for _, m := range helpVariable.FindAllStringSubmatch(flags, -1) {
		f.offer("%s reads %s", words[0], m[1])
	}
	if m := helpAliases.FindStringSubmatch(help); m != nil {
		for alias := range strings.SplitSeq(m[1], ", ") {
			f.offer("%s %s", strings.Join(words[:len(words)-1], " "), alias)
		}
	}
	if m := helpCommands.FindStringSubmatch(help); m != nil {
		for line := range strings.Lines(m[1]) {
			if sub := strings.Fields(line)[0]; sub != "help" {
				describeCommand(f, u, append(slices.Clone(words), sub)...)
			}
		}
	}
}
