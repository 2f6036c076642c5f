package proc

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

func running(pid int) bool {
	p, ok := readProcess(pid)
	return ok && !p.dead
}

func TestNoDescendantIsLeft(t *testing.T) {
	t.Parallel()
	for name, args := range map[string]string{
		"found by session":        "spawn setpgid,noenv idle",
		"found by marker":         "spawn setsid idle",
		"double fork":             "spawn setsid spawn setsid idle",
		"session of a member":     "spawn setsid,stay spawn noenv spawn noenv idle",
		"cancel, found by parent": "spawn setsid,noenv,stay idle",
		"cancel, parent ends":     "spawn setsid,noenv,stay stubborn",
		"cancel, nested run":      "run spawn setsid,stay idle",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var out transcript
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			cmd := role(strings.Fields(args)...)
			cmd.Stdout, cmd.Stderr = &out, &out
			done := runInBackground(ctx, cmd)
			pid := out.idler(t)
			stays := strings.Contains(args, "stay")
			if stays {
				cancel()
			}
			if got := <-done; (got.err != nil) != stays || running(pid) {
				t.Errorf("got %v; still running: %v", got, running(pid))
			}
		})
	}
}

func TestDaemonInMidExecIsFound(t *testing.T) {
	for range 20 {
		var out transcript
		cmd := role("spawn", "setsid,rush", "sleep")
		cmd.Stdout = &out
		must(Run(t.Context(), cmd))
		if running(out.idler(t)) {
			t.Fatal("the daemon lives")
		}
	}
}

func TestOtherProcessesAreSpared(t *testing.T) {
	var pids []int
	var cancels []context.CancelFunc
	var results []<-chan result
	for range 2 {
		var out transcript
		ctx, cancel := context.WithCancel(t.Context())
		cmd := role("idle")
		cmd.Stdout = &out
		cancels, results = append(cancels, cancel), append(results, runInBackground(ctx, cmd))
		pids = append(pids, out.idler(t))
	}
	cancels[0]()
	<-results[0]
	// As if the id had been another process's before.
	stale, _ := readProcess(pids[1])
	stale.start--
	stale.signal(unix.SIGKILL)
	if !running(pids[1]) {
		t.Error("the other run was ended")
	}
	cancels[1]()
	if got := <-results[1]; got.code != 128+int(unix.SIGTERM) {
		t.Errorf("the other run ended with %v", got)
	}
}

func TestCommandDiesWithUs(t *testing.T) {
	for _, how := range []string{"run", "foreground", "run spawn stay"} {
		tongs, out := piped(t, append(strings.Fields(how), "idle")...)
		pid := out.idler(t)
		must(0, tongs.Process.Kill())
		if !within(patience, func() bool { return !running(pid) }) {
			t.Errorf("%s: the command lives", how)
		}
	}
}

func TestAnyProgramNameParses(t *testing.T) {
	names := rapid.StringOf(rapid.RuneFrom([]rune("() 1Z\n")))
	for seed := range 200 {
		stat := fmt.Sprintf("7 (%s) S 4 5 6 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 22 0 0\n", names.Example(seed))
		if got, ok := parseStat(7, []byte(stat)); !ok || got != (process{pid: 7, parent: 4, group: 5, session: 6, start: 22}) {
			t.Fatalf("%q gave %+v", stat, got)
		}
	}
	if _, ok := parseStat(7, []byte("7 (x) S 4")); ok {
		t.Error("a cut line parsed")
	}
}
