package plugin

import (
	"bytes"
	"context"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// drainTimeout is how long a dead plugin's own children may keep its output open.
const drainTimeout = 250 * time.Millisecond

// A child is the plugin's process, as go-plugin's runner. The stock runner would
// give it the host's standard input and process group, and throw its output away.
type child struct {
	cmd       *exec.Cmd
	logBuffer *logBuffer

	lifeline io.Closer
	greeting firstLine
	// exited is closed once the process is gone and its output has been read.
	exited chan struct{}
	// dismissed tells that the host has asked the process to end.
	dismissed atomic.Bool
}

func (c *child) run() (err error) {
	stdout, stderr := c.logBuffer.source(), c.logBuffer.source()
	c.greeting = firstLine{rest: stdout, done: make(chan struct{})}
	c.cmd.Stdout, c.cmd.Stderr = &c.greeting, stderr
	c.cmd.SysProcAttr, c.cmd.WaitDelay = detached(), drainTimeout
	if c.lifeline, err = c.cmd.StdinPipe(); err != nil {
		return err
	}
	if err := c.cmd.Start(); err != nil {
		return err
	}
	c.exited = make(chan struct{})
	go func() {
		_ = c.cmd.Wait() // ProcessState tells how it ended
		killGroup(c.cmd.Process)
		c.greeting.finish()
		stdout.Close()
		stderr.Close()
		if !c.dismissed.Load() {
			c.logBuffer.say("ended: " + c.cmd.ProcessState.String())
		}
		close(c.exited)
	}()
	return nil
}

// terminate asks the process to end, kills it if it has not after grace, and waits.
func (c *child) terminate(grace time.Duration) {
	c.dismissed.Store(true)
	c.lifeline.Close()
	select {
	case <-c.exited:
	case <-time.After(grace):
		c.kill()
	}
}

func (c *child) kill() {
	_ = c.cmd.Process.Kill() // fails only if it is gone
	<-c.exited
}

// go-plugin sees the handshake and nothing else of the output.
func (c *child) Stdout() io.ReadCloser { return io.NopCloser(&c.greeting) }
func (c *child) Stderr() io.ReadCloser { return io.NopCloser(strings.NewReader("")) }

// go-plugin is handed a child that runs already.
func (c *child) Start(context.Context) error     { return nil }
func (c *child) Wait(context.Context) error      { <-c.exited; return nil }
func (c *child) Kill(context.Context) error      { c.terminate(0); return nil }
func (c *child) Name() string                    { return c.cmd.Path }
func (c *child) Diagnose(context.Context) string { return "" }
func (c *child) ID() string                      { return strconv.Itoa(c.cmd.Process.Pid) }

func (*child) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (*child) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}

// A firstLine keeps the first line written to it for a reader, and passes the rest on.
type firstLine struct {
	rest io.Writer
	line []byte
	read int
	once sync.Once
	done chan struct{}
}

func (f *firstLine) Write(p []byte) (int, error) {
	if isClosed(f.done) {
		return f.rest.Write(p)
	}
	head, tail, found := bytes.Cut(p, []byte("\n"))
	f.line = append(f.line, head...)
	if found || len(f.line) > maxLine {
		f.finish()
	}
	_, err := f.rest.Write(tail)
	return len(p), err
}

func (f *firstLine) finish() { f.once.Do(func() { close(f.done) }) }

func (f *firstLine) text() string {
	<-f.done
	return string(f.line)
}

func (f *firstLine) Read(p []byte) (int, error) {
	n, err := strings.NewReader(f.text()[f.read:]).Read(p)
	f.read += n
	return n, err
}
