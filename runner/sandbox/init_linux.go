package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// runInit is the sandbox's first process. When it ends, the kernel ends all others.
func runInit() int {
	if len(os.Args) == 1 {
		return supervise()
	}
	step := mountAndRestart
	if os.Args[1] == probeStep {
		step = probeMounts
	}
	if err := step(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func supervise() int {
	signals := make(chan os.Signal, 64)
	// A terminal here is the run's own. A shell on it wants a process group that it can see.
	ownGroup := term.IsTerminal(1)
	p, err := readPlan()
	var pid int
	watched := checkouts(p.Guards)
	if err = errors.Join(err, inheritedPlan().Close(), mustHaveNoCapability()); err == nil {
		pid, err = start(p, signals, ownGroup)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	fmt.Fprint(os.Stderr, started)
	for {
		switch sig := (<-signals).(syscall.Signal); {
		case sig == unix.SIGCHLD:
			if code, ended := reap(pid, ownGroup); ended {
				if stale := staleFiles(p, watched); stale != "" {
					fmt.Fprint(os.Stderr, failed+stale)
				}
				return code
			}
		case !ownGroup: // it has heard for itself
		case sig == unix.SIGTERM, sig == unix.SIGUSR1, sig == unix.SIGUSR2:
			_ = unix.Kill(pid, sig) // it may have just ended
		default:
			_ = unix.Kill(-pid, sig)
		}
	}
}

// inheritedPlan stays open for a first process that starts anew.
var inheritedPlan = sync.OnceValue(func() *os.File { return os.NewFile(planFD, "plan") })

func readPlan() (p plan, err error) {
	err = gob.NewDecoder(io.NewSectionReader(inheritedPlan(), 0, math.MaxInt64)).Decode(&p)
	return p, err
}

func start(p plan, signals chan<- os.Signal, ownGroup bool) (pid int, err error) {
	// Hearing a signal also keeps the command from inheriting that bwrap ignores it.
	signal.Notify(signals, unix.SIGCHLD, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGTSTP, unix.SIGCONT)
	if !p.Nohup {
		signal.Notify(signals, unix.SIGHUP)
	}
	if err := prepare(p); err != nil {
		return 0, err
	}
	cmd := &exec.Cmd{
		Path: p.Path, Args: p.Args, Env: p.Env, Dir: p.Dir,
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.NewFile(stderrFD, "stderr"),
		SysProcAttr: &syscall.SysProcAttr{Foreground: ownGroup, Ctty: 1},
	}
	if err := cmd.Start(); err != nil {
		return 0, fmt.Errorf("%w; if it or its interpreter is out of sight, list the folder under read in [sandbox]", err)
	}
	if len(p.Ports) > 0 {
		go answerInlet()
	}
	return cmd.Process.Pid, nil
}

func prepare(p plan) error {
	for _, g := range p.Guards {
		if !g.isLink() && !g.holds() {
			return fmt.Errorf("%q changed while it was being guarded; try again", g.Path)
		}
	}
	for name, content := range p.Files {
		// These are conveniences, and give way to a folder that the person has mounted there.
		if _, err := os.Lstat(name); err != nil && os.MkdirAll(filepath.Dir(name), 0o700) == nil {
			_ = os.WriteFile(name, []byte(content), 0o600)
		}
	}
	if err := sendListeners(p); err != nil {
		return err
	}
	// The command gets no descriptor but its streams, and cannot take ours through /proc.
	open, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return err
	}
	for _, entry := range open {
		var fd int
		if _, err := fmt.Sscan(entry.Name(), &fd); err == nil && fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	return restrictCalls()
}

// reap collects whatever has ended, orphans too. The code follows the shell's convention.
func reap(command int, ownGroup bool) (code int, ended bool) {
	for {
		var status unix.WaitStatus
		switch pid, _ := unix.Wait4(-1, &status, unix.WNOHANG|unix.WUNTRACED, nil); {
		case pid <= 0:
			return 0, false
		case pid != command:
		case status.Exited():
			return status.ExitStatus(), true
		case status.Signaled():
			return 128 + int(status.Signal()), true
		case ownGroup:
			_ = unix.Kill(0, unix.SIGSTOP) // stops bwrap, which is what our starter watches
		}
	}
}
