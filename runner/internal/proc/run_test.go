package proc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestExitCodeIsNoError(t *testing.T) {
	for _, want := range []int{0, 1, 255} {
		if code, err := Run(t.Context(), role("exit", strconv.Itoa(want))); code != want || err != nil {
			t.Errorf("got %d, %v; want %d", code, err, want)
		}
	}
}

func TestBytesPassUnchanged(t *testing.T) {
	chunks := rapid.SliceOfN(rapid.Byte(), 1, 300)
	for seed, repeats := range []int{0, 1, 500, 40_000} {
		want := bytes.Repeat(chunks.Example(seed), repeats)
		var got bytes.Buffer
		cmd := role("cat")
		cmd.Stdin, cmd.Stdout = bytes.NewReader(want), &got
		if code, err := Run(t.Context(), cmd); code != 0 || err != nil || !bytes.Equal(got.Bytes(), want) {
			t.Errorf("got %d bytes of %d: %d, %v", got.Len(), len(want), code, err)
		}
	}
}

func TestStreamsAreSeparateUnlessShared(t *testing.T) {
	var out, errOut, shared bytes.Buffer
	// Comparing two of these with == would panic.
	for _, w := range [][2]io.Writer{{writerFunc(out.Write), writerFunc(errOut.Write)}, {&shared, &shared}, {nil, nil}} {
		cmd := role("both")
		cmd.Stdout, cmd.Stderr = w[0], w[1]
		if code, err := Run(t.Context(), cmd); code != 0 || err != nil {
			t.Fatal(code, err)
		}
	}
	if got := out.String() + " " + errOut.String() + " " + shared.String(); got != "ac b abc" {
		t.Errorf("got %q", got)
	}
}

func TestUnreadInputDoesNotHang(t *testing.T) {
	silent, w := io.Pipe()
	defer func() { must(0, w.Close()) }()
	for _, stdin := range []io.Reader{silent, bytes.NewReader(make([]byte, 4<<20))} {
		cmd := role("exit", "3")
		cmd.Stdin = stdin
		if code, err := Run(t.Context(), cmd); code != 3 || err != nil {
			t.Errorf("got %d, %v", code, err)
		}
	}
}

func TestFailedWriterIsReported(t *testing.T) {
	full := errors.New("full")
	cmd := role("flood")
	cmd.Stdout = writerFunc(func([]byte) (int, error) { return 0, full })
	if _, err := Run(t.Context(), cmd); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
}

func TestMissingProgram(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing.exe")
	cmd := &exec.Cmd{Path: missing, Stdin: strings.NewReader("x"), Stdout: io.Discard}
	if code, err := Run(t.Context(), cmd); code != noCode || err == nil {
		t.Errorf("Run: %d, %v", code, err)
	}
	streams := Streams{MaskedOut: io.Discard, MaskedErr: io.Discard}
	if _, err := Foreground(t.Context(), &exec.Cmd{Path: missing}, streams); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("Foreground: %v", err)
	}
}

func TestContextGivesItsCause(t *testing.T) {
	for name, run := range map[string]func(context.Context, *exec.Cmd) (int, error){
		"Run": Run,
		"Foreground": func(ctx context.Context, cmd *exec.Cmd) (int, error) {
			return Foreground(ctx, cmd, Streams{MaskedOut: cmd.Stdout})
		},
	} {
		cause := errors.New("too slow")
		ctx, cancel := context.WithCancelCause(t.Context())
		cmd := role("idle")
		cmd.Stdout = writerFunc(func(p []byte) (int, error) { cancel(cause); return len(p), nil })
		if code, err := run(ctx, cmd); code == 0 || !errors.Is(err, cause) {
			t.Errorf("%s: %d, %v", name, code, err)
		}
		cmd = role("idle")
		if _, err := run(ctx, cmd); !errors.Is(err, cause) || cmd.Process != nil {
			t.Errorf("%s with an ended context: %v, %v", name, err, cmd.Process)
		}
	}
}

func TestBatchArguments(t *testing.T) {
	for _, path := range []string{"npm.cmd", "X.BAT", "x.bat. ", "x.bat::$DATA"} {
		if err := checkBatch(path, []string{`C:\Program Files (x86)\` + path, "install", "a b", "--x=y"}); err != nil {
			t.Error(err)
		}
		for _, special := range "\"%!^&|<>()\r\n" {
			err := checkBatch(path, []string{path, "private" + string(special)})
			if err == nil || strings.Contains(err.Error(), "private") {
				t.Errorf("%s with %q: %v", path, special, err)
			}
		}
	}
	if err := checkBatch("git.EXE", []string{"git", "a&b"}); err != nil {
		t.Error(err)
	}
}

// BenchmarkRun shows what Run adds to os/exec.
func BenchmarkRun(b *testing.B) {
	b.Run("exec", func(b *testing.B) {
		for b.Loop() {
			must(role("both").Output())
		}
	})
	b.Run("proc", func(b *testing.B) {
		for b.Loop() {
			cmd := role("both")
			cmd.Stdout, cmd.Stderr = new(bytes.Buffer), new(bytes.Buffer)
			must(Run(b.Context(), cmd))
		}
	})
}
