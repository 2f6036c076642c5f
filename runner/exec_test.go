package runner_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner"
)

func TestExecFillsInEveryPlaceAndMasksBothStreams(t *testing.T) {
	r := newRig(t).start(t, program(t, runner.Limits{}))
	r.write(t, ".env", "\ufeffFROM_FILE="+placeholder+"\r\nBOTH=file\r\n")
	req := tool("look", "-t="+placeholder)
	req.Env = map[string]string{"STDERR": placeholder, "BOTH": "env", "EXIT": "3"}
	req.EnvFile, req.Stdin = ".env", "in "+placeholder
	req.Files = map[string]string{"FILE": "key: {{test://app/other}}\n"}
	refs := []string{"test://app/other", "test://app/token"}

	equal(t, r.exec(t, req), runner.ExecResult{ExitCode: 3, Stdout: "-t=" + marker, Stderr: marker, RefsUsed: refs})
	s := r.sight(t)
	equal(t, []string{s.Args[0], s.Env["FROM_FILE"], s.Env["BOTH"], s.Stdin, s.FileContent, s.Dir},
		[]string{"-t=" + token, token, "env", "in " + token, "key: " + other + "\n", r.dir})
	if runtime.GOOS != "windows" {
		equal(t, s.FileMode, 0o600)
	}
	target := "tool child look -t=" + placeholder
	r.wantEvents(t,
		audit.Event{Tool: "exec", Target: target, Refs: refs, Outcome: audit.Started},
		audit.Event{Tool: "exec", Target: target, Refs: refs, Outcome: audit.OK, Detail: "exit 3", Masked: true})
}

func TestNoShellReadsTheArguments(t *testing.T) {
	r := newRig(t).start(t, program(t, runner.Limits{}))
	args := []string{"$HOME", "%PATH%", "*", "a; b", "`id`", "$(id)", ">out", `"q"`, "", "a\nb", "{{.State}}"}
	r.exec(t, tool("look", args...))
	equal(t, r.sight(t).Args, args)
	if target := r.lastEvent().Target; !strings.HasSuffix(target, `"\"q\"" "" "a\nb" {{.State}}`) {
		t.Errorf("the target %s does not tell the arguments apart", target)
	}
}

func TestCredentialsSetTheirVariables(t *testing.T) {
	r := newRig(t).start(t, program(t, runner.Limits{}))
	req := tool("look")
	for path, want := range map[string]string{"loader": "would set", "smuggler": "would set", "token": "no conventional variables"} {
		req.Credentials = []ref.Ref{ref.MustParse("test://app/" + path)}
		_, err := r.Exec(t.Context(), req)
		wantError(t, err, want)
	}
	r.wantNotRun(t)

	req.Credentials, req.Env = []ref.Ref{ref.MustParse("test://app/cloud")}, map[string]string{"CLOUD_ID": "mine"}
	equal(t, r.exec(t, req).RefsUsed, []string{"test://app/cloud"})
	env := r.sight(t).Env
	equal(t, []string{env["CLOUD_ID"], env["CLOUD_KEY"]}, []string{other, token})
}

func TestPlainSecretsOfAnEnvFileAreMasked(t *testing.T) {
	r := newRig(t).start(t, program(t, runner.Limits{}))
	plain := testsecret.New("plain")
	r.write(t, ".env", "API_KEY="+plain+"\nKEYCLOAK_REALM=pre-production\n")
	req := tool("look", "pre-production")
	req.EnvFile, req.Env = ".env", map[string]string{"STDERR": plain}
	equal(t, r.exec(t, req), runner.ExecResult{Stdout: "pre-production", Stderr: "[hidden:API_KEY]"})

	// The agent may have written the file: it must hide nothing from later calls.
	equal(t, r.exec(t, tool("look", plain)).Stdout, plain)
}

func TestAnEnvFileCannotTestGuessesAgainstASecret(t *testing.T) {
	r := newRig(t).start(t, program(t, runner.Limits{}))
	r.write(t, ".env", "GUESS_KEY="+token[:7]+"\n")
	req := tool("look", placeholder)
	req.EnvFile = ".env"
	equal(t, r.exec(t, req).Stdout, marker)
}

func TestTooShortSecretIsReported(t *testing.T) {
	r := newRig(t).start(t, program(t, runner.Limits{}))
	const warning = "test://app/port is too short to mask"
	result := r.exec(t, tool("look", "{{test://app/port}}", "{{test://app/port}}"))
	equal(t, result.Stdout, "543 543")
	equal(t, result.Warnings, []string{warning})
	equal(t, r.lastEvent().Detail, warning+"; exit 0")
}

func TestUnusableSecretRunsNothing(t *testing.T) {
	r := newRig(t).start(t, program(t, runner.Limits{}))
	for name, want := range map[string]string{"missing": "not found", "huge": "larger than", "cloud": "name one of id, key"} {
		_, err := r.Exec(t.Context(), tool("look", "{{test://app/"+name+"}}"))
		wantError(t, err, want)
		equal(t, r.lastEvent().Outcome, audit.Failed)
	}
	r.wantNotRun(t)
}

func TestExecFailsClosed(t *testing.T) {
	for name, fault := range faults {
		r := newRig(t)
		fault(r)
		if _, err := r.start(t, program(t, runner.Limits{})).Exec(t.Context(), tool("look", placeholder)); !errors.Is(err, errBroken) {
			t.Errorf("with a broken %s: %v", name, err)
		}
		r.wantNotRun(t)
		equal(t, r.vault.fetches.Load() > 0, name == "sanitizer")
	}
}

func TestSecretFilesAreRemovedOnEveryExit(t *testing.T) {
	r := newRig(t).start(t, program(t, runner.Limits{}))
	for _, end := range []string{"success", "exit code", "time-out", "cancellation", "no start", "missing secret"} {
		t.Run(end, func(t *testing.T) {
			temp := t.TempDir()
			for _, name := range []string{"XDG_RUNTIME_DIR", "TMPDIR", "TMP"} {
				t.Setenv(name, temp)
			}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			req := tool("look")
			req.Files = map[string]string{"FILE": placeholder}
			switch end {
			case "exit code":
				req.Env = map[string]string{"EXIT": "1"}
			case "time-out":
				req.Args[1], req.Timeout = "hang", 300*time.Millisecond
			case "cancellation":
				req.Args[1], ctx = "hang", onFirstWrite(ctx, cancel)
			case "no start":
				req.Args = append(req.Args, placeholder+"\x00")
			case "missing secret":
				req.Files["MORE"] = "{{test://app/missing}}"
			}
			result, err := r.Exec(ctx, req)
			noSecret(t, err)
			equal(t, err != nil, end == "cancellation" || end == "no start" || end == "missing secret")
			equal(t, errors.Is(err, context.Canceled), end == "cancellation")
			equal(t, result.TimedOut, end == "time-out")
			left, err := os.ReadDir(temp)
			must(t, err)
			equal(t, len(left), 0)
			if end == "success" && !strings.HasPrefix(r.sight(t).Env["FILE"], temp) {
				t.Error("the file was not where this test looks")
			}
		})
	}
}

func TestNoProcessOutlivesExec(t *testing.T) {
	r := newRig(t).start(t, program(t, runner.Limits{}))
	for _, end := range []string{"exit", "cancellation", "time-out"} {
		t.Run(end, func(t *testing.T) {
			listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
			must(t, err)
			defer func() { must(t, listener.Close()) }()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			req := tool("spawn", listener.Addr().String(), "and hang")
			switch end {
			case "exit":
				req.Args = req.Args[:3]
			case "cancellation":
				ctx = onFirstWrite(ctx, cancel)
			case "time-out":
				req.Timeout = 1500 * time.Millisecond
			}
			result, err := r.Exec(ctx, req)
			equal(t, err != nil, end == "cancellation")
			equal(t, result.TimedOut && result.ExitCode == -1 && result.Stdout == filler, end == "time-out")

			// The grandchild's connection ends when it does.
			patience := time.Now().Add(10 * time.Second)
			must(t, listener.SetDeadline(patience))
			conn, err := listener.Accept()
			must(t, err)
			defer func() { must(t, conn.Close()) }()
			must(t, conn.SetDeadline(patience))
			if _, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) {
				t.Error("the grandchild is alive")
			}
		})
	}
}

func TestOutputIsMaskedBeforeItIsCut(t *testing.T) {
	r := newRig(t).start(t, program(t, runner.Limits{MaxOutput: 200}))
	for pad := 50; pad <= 90; pad += 10 { // across the end of the head, and the start of the tail
		edge := strings.Repeat(".", pad)
		result := r.exec(t, tool("look", "A"+edge, placeholder, strings.Repeat("-", 500), placeholder, edge+"Z"))
		out := result.Stdout
		if !result.Truncated || len(out) > 200 || out[0] != 'A' || out[len(out)-1] != 'Z' || !strings.Contains(out, "bytes left out") ||
			strings.Contains(out, token[:4]) || strings.Contains(out, token[36:]) {
			t.Errorf("got %+v", result)
		}
	}
}

func TestProgressCountsLines(t *testing.T) {
	r := newRig(t).start(t, program(t, runner.Limits{}))
	var latest string
	ctx := runner.WithCaller(t.Context(), runner.Caller{Progress: func(message string) { latest = message }})
	_, err := r.Exec(ctx, tool("look", "one\ntwo\n", placeholder))
	must(t, err)
	equal(t, latest, "lines printed: 2")
}

func TestSixteenCommandsRunAtOnceAlsoAcrossAReload(t *testing.T) {
	r := newRig(t).start(t, program(t, runner.Limits{}))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var running []*runner.Process
	for range 16 {
		p, err := r.Start(ctx, tool("hang"))
		must(t, err)
		running = append(running, p)
	}
	reloaded := program(t, runner.Limits{})
	reloaded.Replaces = r.Runner
	_, err := r.start(t, reloaded).Start(ctx, tool("look", placeholder))
	r.wantRefused(t, "the seventeenth", err)
	cancel()
	for _, p := range running {
		_, err := p.Wait()
		equal(t, errors.Is(err, context.Canceled), true)
	}
	equal(t, r.exec(t, tool("look", "again")).Stdout, "again")
}

func TestRunJob(t *testing.T) {
	r := newRig(t).start(t, runner.Config{})
	t.Chdir(r.dir)
	t.Setenv("MY_SETTING", "kept")
	t.Setenv("VAULT_TOKEN", other)
	r.write(t, "in", "typed")
	r.write(t, "a.env", "ONE=a\nTWO=a\nEXIT=1\n")
	r.write(t, "b.env", "TWO={{test://admin/token}}\nPORT={{test://app/port}}\n")
	open := func(name string) *os.File {
		f, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o600)
		must(t, err)
		t.Cleanup(func() { f.Close() })
		return f
	}
	job := runner.Job{
		Command: self(t), Args: []string{"child", "look", placeholder},
		Env: map[string]string{"EXIT": "7", "STDERR": placeholder}, EnvFiles: []string{"a.env", "b.env"},
		Stdin: open("in"), Stdout: open("out"), Stderr: open("err"),
	}
	code, err := r.RunJob(t.Context(), job)
	wantError(t, err, "held test://app/token, now hidden; --raw")
	equal(t, code, 7)
	equal(t, r.read(t, "out"), marker)
	equal(t, r.read(t, "err"), "warning: test://app/port is too short to mask\n"+marker)
	s := r.sight(t)
	equal(t, []string{s.Args[0], s.Stdin, s.Env["ONE"], s.Env["TWO"], s.Env["MY_SETTING"], s.Env["VAULT_TOKEN"]},
		[]string{token, "typed", "a", other, "kept", ""})
	if e := r.lastEvent(); e.Tool != "run" || e.Outcome != audit.Failed || !e.Masked || len(e.Refs) != 3 {
		t.Errorf("recorded %+v", e)
	}

	must(t, os.Remove("sight.json"))
	for _, fault := range faults {
		broken := newRig(t)
		fault(broken)
		_, err := broken.start(t, runner.Config{}).RunJob(t.Context(), job)
		equal(t, errors.Is(err, errBroken), true)
	}
	job.EnvFiles = []string{"missing.env"}
	_, err = r.RunJob(t.Context(), job)
	equal(t, errors.Is(err, fs.ErrNotExist), true)
	job.EnvFiles, job.Command = nil, "no-such-program"
	_, err = r.RunJob(t.Context(), job)
	wantError(t, err, "no-such-program")
	_, err = r.RunJob(t.Context(), runner.Job{Command: self(t)})
	wantError(t, err, "all three streams")
	r.wantNotRun(t)
}

// A meddler changes something while it judges.
type meddler func()

func (m meddler) Decide(context.Context, gate.Query) (gate.Verdict, error) {
	m()
	return gate.Verdict{Decision: gate.Allow}, nil
}

func TestTheEnvFileThatWasJudgedIsTheOneThatRuns(t *testing.T) {
	r := newRig(t).start(t, program(t, runner.Limits{}))
	r.write(t, "app.env", "STDERR=judged")
	keeper, err := gate.New(r.sanitizer, gate.Memory(), gate.Options{Gate: meddler(func() { r.write(t, "app.env", "STDERR=swapped") })})
	must(t, err)
	req := tool("look")
	req.EnvFile = "app.env"
	result, err := r.Exec(runner.WithCaller(t.Context(), runner.Caller{Gate: keeper.For(gate.NewSession())}), req)
	must(t, err)
	equal(t, []string{result.Stderr, r.read(t, "app.env")}, []string{"judged", "STDERR=swapped"})
}
