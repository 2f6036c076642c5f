package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tongs/tongs/internal/test/testcorpus"
)

type row struct {
	work, baseline string
	measure        func() (base, own time.Duration)
}

func (b bench) rows() []row {
	const release = "The release"
	output := strings.Repeat(`ok  example.com/pkg 0.01s\n`, 1200) + secret(7)
	masking := `"PostToolUse","tool_response":{"stdout":"` + output + `"}`
	large := testcorpus.Issues(1 << 20) // in which two lines start as password "quoted"
	return []row{
		{"The server, for an `api_call` with 64 KiB of JSON", release, b.apiCall(testcorpus.Issues(64<<10), 200)},
		{"The same `api_call` with 1 MiB", release, b.apiCall(bytes.ReplaceAll(large, []byte(`password \"`), []byte(`passport \"`)), 15)},
		{"That `api_call`, with a word to hide as a password", release, b.apiCall(large, 15)},
		{"`tongs mask` on Go's source, 100 secrets", "`strings.NewReplacer`", b.mask},
		{"`tongs scan` on that tree", "ripgrep", b.scan},
		{"The hook, letting a command through", release, b.hook(100, `"PreToolUse","tool_input":{"command":"go test ./... 2>&1 | tail -n 20"}`, "{}")},
		{"The hook, masking 30 KB with 100 secrets", release, b.hook(100, masking, "[hidden:local://s7]")},
		{"The hook, masking 30 KB with 5,000 secrets", release, b.hook(5000, masking, "[hidden:local://s7]")},
		{"Learning a binary secret of 1 MiB", release, b.learn},
	}
}

func (b bench) apiCall(body []byte, calls int) func() (base, own time.Duration) {
	return func() (base, own time.Duration) {
		size := len(body)
		api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(body)
		}))
		defer api.Close()
		h := b.home(fmt.Sprintf("[limits]\noutput_kib = 2048\n[services.api]\nbase_url = %q\nheaders = { X-Key = '{{local://s0}}' }", api.URL), secrets(100)...)
		each := func(program string) func() time.Duration {
			return func() time.Duration {
				return (h.serve(program, calls+1, size) - h.serve(program, 1, size)) / time.Duration(calls)
			}
		}
		return medians(5, each(b.release), each(b.tongs))
	}
}

// serve times a server that answers so many calls.
func (h home) serve(program string, calls, size int) time.Duration {
	cmd := h.command(program, "serve")
	in, out := must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	fmt.Fprintln(in, `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`)
	must(out.ReadString('\n'))
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	for i := range calls {
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"api_call","arguments":{"service":"api","path":"/"}}}`+"\n", i+1)
		if reply := must(out.ReadString('\n')); len(reply) < 2*size {
			log.Panicf("the reply is %.300s", reply)
		}
	}
	must(0, in.Close())
	must(0, cmd.Wait())
	return cpuOf(cmd)
}

func goSource() string {
	return filepath.Join(strings.TrimSpace(string(must(home{}.tool("go", "env", "GOROOT").Output()))), "src")
}

func (h home) tool(program string, args ...string) *exec.Cmd {
	cmd := h.command(program, args...)
	cmd.Env = nil
	return cmd
}

func (b bench) mask() (base, own time.Duration) {
	all := must(os.Create(filepath.Join(b.dir, "source")))
	must(0, filepath.WalkDir(goSource(), func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() && strings.HasSuffix(path, ".go") {
			_, err = all.Write(must(os.ReadFile(path)))
		}
		return err
	}))
	must(0, all.Close())
	h := b.home("", secrets(100)...)
	return medians(7, h.run("<"+all.Name(), "", must(os.Executable()), "-replace"), h.run("<"+all.Name(), "", b.tongs, "mask"))
}

// replaceInput hides only exact values, and misses those that a read splits.
func replaceInput() {
	var pairs []string
	for _, value := range secrets(100) {
		pairs = append(pairs, value, "[hidden]")
	}
	replacer, buffer := strings.NewReplacer(pairs...), make([]byte, 32<<10)
	for {
		n, err := io.ReadFull(os.Stdin, buffer)
		if must(io.WriteString(os.Stdout, replacer.Replace(string(buffer[:n])))); err != nil {
			return
		}
	}
}

func (b bench) scan() (base, own time.Duration) {
	h, tree := b.home(""), goSource()
	return medians(9, h.run("", "", must(exec.LookPath("rg")), "-uuu", "-c", "-F", "password", tree), h.run("", "findings", b.tongs, "scan", "--format", "json", tree))
}

func (b bench) hook(stored int, event, want string) func() (base, own time.Duration) {
	return func() (base, own time.Duration) {
		h := b.home("services.github = { template = 'github', secret = 'local://s0' }", secrets(stored)...)
		event = `{"tool_name":"Bash","hook_event_name":` + event + `}`
		return medians(max(5, 4100/stored|1), h.run(event, want, b.release, "hook", "claude"), h.run(event, want, b.tongs, "hook", "claude"))
	}
}

func (b bench) learn() (base, own time.Duration) {
	value := make([]byte, 1<<20)
	must(rand.NewChaCha8([32]byte{}).Read(value))
	h := b.home("", string(value))
	return medians(1, h.run("text", "text", b.release, "mask"), h.run("text", "text", b.tongs, "mask"))
}
