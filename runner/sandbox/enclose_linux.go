package sandbox

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/internal/proc"
)

// A run has four steps. A survey walks the workspace for what must be hidden, and for what programs
// outside obey, by the policy of package workspace. A view turns that, the system and the toolchains
// into bubblewrap's mounts, with a guard mount over each such file. Bubblewrap then starts this
// program again as the first process, which checks the guards, passes its listeners out over the
// bridge and runs the command. No mount can keep a command from making a new obeyed file, so at the
// end a sweep surveys again and sets aside what is new. Meanwhile the first survey lies on disk as a
// baseline, so that the next run can do the sweep if this process is killed.

// The descriptors that reach the first process. Its standard error is the report.
const (
	planFD = 3 + iota
	bridgeFD
	stderrFD
)

// launcher starts bwrap, which would die of a signal meant for the command, and
// swaps descriptors 2 and 5, so that its complaints are never the command's output.
const launcher = `trap '' HUP INT QUIT TERM USR1 USR2; exec "$@" 6>&2 2>&5 5>&6 6>&-`

var isolation = strings.Fields(`--unshare-all --unshare-user --cap-drop ALL --die-with-parent --as-pid-1`)

// maxGuards keeps a start from taking minutes where bwrap mounts the guards.
const maxGuards = 1000

// started opens the report once the command runs, and failed what has gone wrong since.
const started, failed = "\x00", "\x01"

// A plan tells the first process what to do. It travels in memory, so bwrap has
// neither the command's arguments nor its variables.
type plan struct {
	Path, Dir string
	Git       string
	Args, Env []string
	Proxy     string
	Relay     bool
	Ports     []uint16
	Nohup     bool
	Files     map[string]string // to write first
	Guards    []guard
	// MountsGuards tells that the first process does so, and not bwrap.
	MountsGuards bool
}

func (s *Sandbox) enclose(ctx context.Context, cmd *exec.Cmd, cell runner.SandboxSpec) (leave func() error, err error) {
	v, err := newView(s.cfg)
	if err != nil {
		return nil, err
	}
	bwrap := v.lookPath("bwrap")
	if bwrap == "" {
		return nil, errors.New("bubblewrap is not on PATH outside the workspace; install it, as with `apt install bubblewrap`")
	}
	if auditArch == 0 {
		return nil, errors.New("it needs an amd64, arm64 or riscv64 processor")
	}
	git, err := v.readGitSettings(ctx, s.cfg.Neighbours != "")
	if err != nil {
		return nil, err
	}
	p := plan{Git: v.lookPath("git"), Args: cmd.Args, Proxy: cell.Proxy, Ports: cell.Ports, Relay: cell.Foreground && s.cfg.Relay != nil, Nohup: signal.Ignored(unix.SIGHUP)}
	if p.Path, err = filepath.Abs(cmd.Path); err != nil {
		return nil, err
	}
	if err := v.addMounts(s.cfg, p.Path); err != nil {
		return nil, err
	}
	surveys, endRun, err := v.surveyAll(ctx, git.obeyed, s.cfg)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			endRun()
		}
	}()
	p.Dir, p.Env, p.Files = cmp.Or(cmd.Dir, v.workspace), v.environ(cmd, p.Relay), git.files(v, surveys[0])
	for _, s := range surveys {
		p.Guards = append(p.Guards, s.guards()...)
	}
	if len(p.Guards) > maxGuards {
		return nil, fmt.Errorf("the workspace has %d files to hide or keep read-only, and the limit is %d; start in a smaller folder", len(p.Guards), maxGuards)
	}
	first := []string{initPath}
	if p.MountsGuards = len(p.Guards) > fewGuards && v.canMount(bwrap); p.MountsGuards {
		first = append(first, mountStep)
	}

	planFile, report, err := planAndReport(p)
	if err != nil {
		return nil, err
	}
	bridge, err := openBridge(ctx, p, cell.ServeProxy, s.cfg.Relay)
	if err != nil {
		return nil, errors.Join(err, planFile.Close(), report.Close())
	}
	cmd.Path, cmd.Dir, cmd.Env = "/bin/sh", "/", []string{proc.ByGroup}
	cmd.Args = slices.Concat([]string{"sh", "-c", launcher, "sh", bwrap}, isolation, v.arguments(p, surveys, cell.Files), first)
	cmd.ExtraFiles = []*os.File{planFile, bridge.inner, report}
	return func() error {
		defer endRun()
		defer planFile.Close()
		defer report.Close()
		bridge.close()
		swept := sweepAll(surveys)
		if swept != nil && !cell.Foreground && errors.Is(ctx.Err(), context.Canceled) && s.cfg.Warn != nil {
			s.cfg.Warn(swept)
		}
		return errors.Join(readReport(ctx, report), swept)
	}, nil
}

// surveyAll surveys the workspace and then, if it lies outside and is writable, its repository.
func (v *view) surveyAll(ctx context.Context, named []string, cfg Config) (_ []*survey, end func(), _ error) {
	own, leave, err := v.join(ctx, named, cfg.Hide)
	if err != nil {
		return nil, nil, err
	}
	repo, found := v.outerRepository(ctx, cfg)
	switch {
	case !found:
		return []*survey{own}, leave, nil
	case repo.top != v.workspace:
		remove := v.showRepository(ctx, repo)
		return []*survey{own}, func() { remove(); leave() }, nil
	}
	surveys, leaves := []*survey{own}, []func(){leave}
	end = func() {
		for _, leave := range leaves {
			leave()
		}
	}
	named = append(slices.Clip(named), filepath.Join(repo.own, "gitdir")) // which git follows back to the working tree
	for _, part := range v.partsOf(repo) {
		s, leave, err := part.join(ctx, named, nil)
		if err != nil {
			end()
			return nil, nil, err
		}
		surveys, leaves = append(surveys, s), append(leaves, leave)
	}
	return surveys, end, nil
}

func sweepAll(surveys []*survey) (err error) {
	for _, s := range surveys {
		err = errors.Join(err, s.sweep())
	}
	return err
}

func planAndReport(p plan) (planFile, report *os.File, err error) {
	if planFile, err = memoryFile(); err != nil {
		return nil, nil, err
	}
	if err = gob.NewEncoder(planFile).Encode(p); err == nil {
		report, err = memoryFile()
	}
	if err != nil {
		return nil, nil, errors.Join(err, planFile.Close())
	}
	return planFile, report, nil
}

func memoryFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("sandbox", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), "sandbox"), nil
}

// readReport tells why the command never started, if it did not, or what the first process found after it.
func readReport(ctx context.Context, report *os.File) error {
	text, err := io.ReadAll(io.NewSectionReader(report, 0, 4<<10))
	why := strings.TrimSpace(string(text))
	switch _, found, hasFailed := strings.Cut(why, failed); {
	case err != nil:
		return err
	case hasFailed:
		return errors.New(found)
	case strings.Contains(why, started), why == "" && ctx.Err() != nil:
		return nil //nolint:nilerr // whoever ended it has said why
	case strings.Contains(why, "namespace"), strings.Contains(why, "uid map"), strings.Contains(why, "RTM_NEWADDR"):
		setting, _ := os.ReadFile(appArmorSetting) // only some kernels have it
		why += "; " + namespaceAdvice(string(setting))
	}
	return fmt.Errorf("%w: %s", runner.ErrNotStarted, cmp.Or(why, "it was ended first"))
}

const appArmorSetting = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"

// namespaceAdvice names the profile that AppArmor itself ships for bubblewrap, which leaves the restriction on for all else.
func namespaceAdvice(appArmorRestricts string) string {
	if strings.TrimSpace(appArmorRestricts) != "1" {
		return "it needs user namespaces, which this system or container does not allow"
	}
	return "it needs user namespaces, which AppArmor keeps from bubblewrap here. On Ubuntu 24.04, a person can allow them for /usr/bin/bwrap alone with " +
		"`sudo apt install apparmor-profiles && sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && " +
		"sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`"
}

// environ returns the command's variables, which the runner has chosen, with those
// that say where toolchains are shown, and without those that name folders that are not.
func (v *view) environ(cmd *exec.Cmd, relay bool) (env []string) {
	for _, t := range toolchains {
		if dir, ok := os.LookupEnv(t.variable); ok {
			env = append(env, t.variable+"="+dir)
		}
	}
	env = append(env, v.env...)
	search := os.Getenv("PATH")
	for _, variable := range cmd.Environ() { // later ones win
		if name, value, _ := strings.Cut(variable, "="); name == "PATH" {
			search = value
		} else if absent, _ := path.Match("XDG_*_HOME", name); !absent {
			env = append(env, variable)
		}
	}
	if relay {
		search = binDir + ":" + search
	}
	return append(env, "PATH="+search, "HOME="+v.home, "TMPDIR=/tmp", "PWD="+cmp.Or(cmd.Dir, v.workspace))
}
