package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"reflect"
	"sync/atomic"
)

// drainLimit is more than a pipe or a terminal can hold. Whatever comes beyond
// it, once the command has exited, was written later by some other process.
const drainLimit = 2 << 20

// A pipeSet carries a command's streams. The copying in os/exec will not do: it
// either waits for every holder of a pipe or, with WaitDelay, drops what a slow
// writer has yet to take.
type pipeSet struct {
	childEnds []*os.File
	held      []*os.File // open until finish
	pumps     []*pump
}

// connect replaces cmd's streams with pipes to them.
func (p *pipeSet) connect(cmd *exec.Cmd) (err error) {
	if cmd.Stdin, err = p.input(cmd.Stdin); err != nil {
		return err
	}
	// One writer gets one pipe, which keeps the order and needs no lock.
	shared := reflect.ValueOf(cmd.Stdout).Comparable() && cmd.Stdout == cmd.Stderr
	if cmd.Stdout, err = p.output(cmd.Stdout); err != nil {
		return err
	}
	if shared {
		cmd.Stderr = cmd.Stdout
		return nil
	}
	cmd.Stderr, err = p.output(cmd.Stderr)
	return err
}

func (p *pipeSet) input(src io.Reader) (io.Reader, error) {
	if _, isFile := src.(*os.File); isFile || src == nil {
		return src, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.childEnds, p.held = append(p.childEnds, r), append(p.held, w)
	go func() {
		defer w.Close()
		_, _ = io.Copy(w, src) // a command need not read its input
	}()
	return r, nil
}

func (p *pipeSet) output(dst io.Writer) (io.Writer, error) {
	if dst == nil {
		return nil, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.childEnds = append(p.childEnds, w)
	p.carry(dst, r)
	return w, nil
}

// carry copies src to dst, and closes src.
func (p *pipeSet) carry(dst io.Writer, src *os.File) {
	pump := &pump{src: src, done: make(chan struct{})}
	p.pumps = append(p.pumps, pump)
	go pump.run(dst)
}

// started closes our copies of the files that the child now holds.
func (p *pipeSet) started() {
	for _, f := range p.childEnds {
		f.Close()
	}
	p.childEnds = nil
}

// finish delivers the output written so far and waits for no more.
func (p *pipeSet) finish() error {
	p.started()
	var errs []error
	for _, pump := range p.pumps {
		pump.draining.Store(true)
		pump.interrupt()
		<-pump.done
		errs = append(errs, pump.err)
	}
	for _, f := range p.held {
		f.Close()
	}
	return errors.Join(errs...)
}

// A pump copies one output stream.
type pump struct {
	src      *os.File
	draining atomic.Bool
	done     chan struct{}
	err      error
}

func (p *pump) run(dst io.Writer) {
	defer close(p.done)
	// If dst fails, closing gives the command the broken pipe that it would have had.
	defer p.src.Close()
	buf := make([]byte, 32<<10)
	for left := drainLimit; left > 0; {
		n := p.read(buf)
		if n <= 0 {
			return
		}
		if _, err := dst.Write(buf[:n]); err != nil {
			p.err = fmt.Errorf("pass on the command's output: %w", err)
			return
		}
		if p.draining.Load() {
			left -= n
		}
	}
}
