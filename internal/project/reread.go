package project

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	// sourcing matches the ways in which a script reads a file over its environment.
	sourcing  = regexp.MustCompile(`(?m)^(?:[^#\n]*?[\s;&|(])?(?:(?:source|\.)[ \t]+|export[ \t]+"?\$\(.*?[ <])["']?(?:\S*/)?(\.env[\w.-]*)`)
	including = regexp.MustCompile(`(?m)^[ \t]*[-s]?include[ \t](?:[^#\n]*[ \t/])?(\.env[\w.-]*)`)
	shells    = strings.Fields("sh bash zsh dash ksh")
)

// checkRereads refuses a command that is seen to load a rewritten file over the variables that
// Tongs sets. It looks no further than the command, its npm scripts, its script or its Makefile.
func (e *Env) checkRereads() error {
	if e.place == nil || len(e.req.Command) == 0 {
		return nil
	}
	command := e.req.Command
	text, pattern, fix := strings.Join(commandWords(e.place.Dir, command), " "), sourcing, "take that out, as Tongs sets them"
	switch program := programName(command[0]); {
	case program == "make" && !slices.Contains(command, "-e"):
		text, pattern = readText(firstFile(e.req.Dir, []string{"GNUmakefile", "makefile", "Makefile"})), including
		fix = "run it as make -e, which lets the environment win"
	case slices.Contains(shells, program) && len(command) > 1:
		text += "\n" + readText(absolute(e.req.Dir, command[1]))
	case filepath.Base(command[0]) != command[0]:
		if path := absolute(e.req.Dir, command[0]); isScript(path) {
			text += "\n" + readText(path)
		}
	}
	for _, m := range pattern.FindAllStringSubmatch(text, -1) {
		if slices.ContainsFunc(e.sources, func(s *source) bool { return s.name == m[1] && s.uses != nil && !s.absent }) {
			return fmt.Errorf("the command reads %s over its variables, and so would get references in place of secrets; %s", m[1], fix)
		}
	}
	return nil
}

func isScript(path string) bool {
	f, err := openRegular(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var head [64]byte
	n, _ := f.Read(head[:]) // what cannot be read is no script
	line, _, _ := strings.Cut(string(head[:n]), "\n")
	return strings.HasPrefix(line, "#!") && strings.Contains(line, "sh")
}
