package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

var (
	shells = strings.Fields("sh bash zsh dash ksh fish pwsh powershell")
	// wrappers run the command that follows their own options.
	wrappers = strings.Fields("sudo doas env command builtin exec nohup nice setsid stdbuf time timeout watch xargs")
	// speakers only repeat their arguments.
	speakers = strings.Fields("echo printf basename dirname which type")
	// handlers work on a file without showing what is in it.
	handlers  = strings.Fields("[ test ls stat file du wc touch chmod chown rm realpath readlink")
	gitByName = strings.Fields("check-ignore ls-files rm status")
	// searchers take a pattern before their files.
	searchers = strings.Fields("grep egrep fgrep rg ag")
	// quietOptions name a file that the program uses and does not show, or hold a pattern.
	quietOptions = strings.Fields("--env-file --env-file-if-exists --kubeconfig --key --cert --cacert --exclude --exclude-dir " +
		"--ignore -name -iname -path")
	sshPrograms = strings.Fields("ssh scp sftp")
)

// programName drops a program's folder, and what Windows ignores.
func programName(word string) string {
	return strings.TrimSuffix(strings.ToLower(word[strings.LastIndexAny(word, `/\`)+1:]), ".exe")
}

// command checks a program and its arguments. One that is not known is taken to show
// every file that it is given.
func (s *shell) command(ctx context.Context, words []string) error {
	for len(words) > 0 && slices.Contains(wrappers, programName(words[0])) {
		words = unwrap(words[1:])
	}
	if len(words) == 0 {
		return nil
	}
	program, args := programName(words[0]), words[1:]
	switch {
	case program == "tongs":
		return cmp.Or(checkTongs(args), s.touchAll(args))
	case program == "tongs-agent":
		return checkAgent(args)
	case program == "eval":
		return s.child().script(ctx, strings.Join(args, " "))
	case program == "cd" || program == "pushd":
		return s.changeDir(args)
	case slices.Contains(speakers, program):
		return nil
	case slices.Contains(handlers, program), program == "git" && len(args) > 0 && slices.Contains(gitByName, args[0]):
		return s.touchAll(args)
	case slices.Contains(shells, program):
		if i := slices.IndexFunc(args, isScriptOption); i >= 0 && i+1 < len(args) {
			return s.child().script(ctx, args[i+1])
		}
	}
	for _, name := range files(program, args) {
		if err := s.read(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// unwrap skips a wrapper's own arguments. It cannot know which options take a value,
// so it first looks for a program that matters.
func unwrap(args []string) []string {
	start := slices.IndexFunc(args, func(arg string) bool {
		return arg != "" && !strings.ContainsAny(arg[:1], "-0123456789") && !strings.Contains(arg, "=")
	})
	if start < 0 || args[0] == "-v" && len(args) == 2 { // command -v tongs
		return nil
	}
	if next := start + 1; start > 0 && next < len(args) && len(args[start-1]) == 2 && args[start-1][0] == '-' {
		if name := programName(args[next]); name == "tongs" || name == "tongs-agent" || slices.Contains(shells, name) { // sudo -u me tongs
			return args[next:]
		}
	}
	return args[start:]
}

// isScriptOption takes -c, -lc and PowerShell's -Command.
func isScriptOption(arg string) bool {
	return strings.EqualFold(arg, "-command") || len(arg) > 1 && len(arg) < 6 && arg[0] == '-' && arg[1] != '-' && strings.Contains(arg, "c")
}

func (s *shell) changeDir(args []string) error {
	target, _ := os.UserHomeDir()
	if len(args) > 0 {
		target = args[len(args)-1]
	}
	s.dir = locate(s.dir, target)
	return s.checkPrivate(s.dir)
}

// files returns whatever in the arguments may be a file's name.
func files(program string, args []string) (names []string) {
	pattern := slices.Contains(searchers, program) && !slices.ContainsFunc(args, func(arg string) bool {
		return strings.HasPrefix(arg, "-e") || strings.HasPrefix(arg, "-f") || strings.HasPrefix(arg, "--regexp")
	})
	for i := 0; i < len(args); i++ {
		arg := args[i]
		option, _, hasValue := strings.Cut(arg, "=")
		switch {
		case arg == "--" && pattern: // grep -- -----BEGIN key.pem
			pattern = false
			i++
		case slices.Contains(quietOptions, option), arg == "-i" && slices.Contains(sshPrograms, program):
			if !hasValue {
				i++
			}
		case pattern && !strings.HasPrefix(arg, "-"):
			pattern = false
		default:
			names = append(names, arg)
			if at := strings.LastIndexAny(arg, "=@:"); at >= 0 { // if=.env, curl's @.env, git's HEAD:.env
				names = append(names, arg[at+1:])
			}
		}
	}
	return names
}

// harmless are Tongs' commands that change nothing and give out no secret. Any other,
// also one that is yet to be written, is for a person.
var harmless = []string{
	"help", "completion", "doctor", "scan", "mask", "audit", "call --list",
	"secret list", "service list", "service templates", "command list", "database list", "token list",
	"approve list", "approve show", "gate show",
}

// groups only print help, or a list, when given nothing more.
var groups = strings.Fields("approve gate secret service command database token --version -v")

func checkTongs(args []string) error {
	if len(args) == 0 {
		return nil
	}
	last := args[len(args)-1]
	switch {
	case slices.Contains(harmless, args[0]), len(args) > 1 && slices.Contains(harmless, args[0]+" "+args[1]):
	case len(args) == 1 && slices.Contains(groups, last):
	case slices.Equal(args, []string{"approve", "--json"}): // with an id, it asks for an answer
	case (last == "--help" || last == "-h") && (len(args) <= 2 || len(args) == 3 && slices.Contains(groups, args[0])):
	case args[0] == "init" && slices.Contains(args, "--dry-run"):
	case args[0] == "run":
		return errors.New("`tongs run` gives a program any secret, so it is for the user's own terminal. Call Tongs' exec tool, which gives an allowed command its project's secrets")
	case len(args) > 1 && args[0] == "secret" && args[1] == "reveal":
		return errors.New("`tongs secret reveal` shows a secret, so it is for the user's own terminal")
	case args[0] == "call" || args[0] == "serve":
		return fmt.Errorf("`tongs %s` would start another session, which the gate knows nothing of. Call Tongs' tools directly", args[0])
	default:
		return errors.New("this `tongs` command changes what an agent may do, or answers for the user. Ask them to run it in their own terminal")
	}
	return nil
}

// checkAgent lets tongs-agent describe itself. Its notes are among Tongs' own files.
func checkAgent(args []string) error {
	if len(args) > 0 && slices.Contains([]string{"help", "--help", "-h", "--version", "-v", "completion", "tools"}, args[0]) {
		return nil
	}
	return errors.New("`tongs-agent` runs another session, which the gate would take for a clean one. Call Tongs' tools directly")
}
