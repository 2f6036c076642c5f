package host

import (
	"bytes"
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/tongs/tongs/mcpserver"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/mcpserver/tool"
)

// poll looks for a change each second, until stop is called.
func (w *watcher) poll() (stop func()) {
	ticker, stopped := time.NewTicker(time.Second), make(chan struct{})
	go func() {
		for {
			select {
			case <-stopped:
				return
			case <-ticker.C:
				_ = w.refresh() // it has warned
			}
		}
	}()
	return func() { ticker.Stop(); stopped <- struct{}{} }
}

// A watcher keeps a server on the latest good configuration.
type watcher struct {
	home      *Home
	server    *mcpserver.Server
	workspace string

	mu      sync.Mutex
	text    []byte // as last read, good or bad
	rulesAt string // the scanner's rules that text names
	rules   []byte
	current tool.Config
	good    []byte // the text of current
	edition int    // counts what has been current
	refusal error  // of text
	warned  string
}

// refresh compares content, as a time stamp misses an edit within one clock tick.
// It returns why the file is not in use.
func (w *watcher) refresh() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	text, err := config.Read(w.home.ConfigPath())
	if err == nil && w.changed(text) {
		w.warned = ""
		w.refusal = w.reload()
	}
	if err = cmp.Or(err, w.refusal); err == nil {
		return nil
	}
	if err = fmt.Errorf("keeping the old configuration: %w", err); err.Error() != w.warned {
		w.warned = err.Error()
		w.home.report(err)
	}
	return err
}

// changed notes the text and the rules that it names, and reports whether either is new.
func (w *watcher) changed(text []byte) bool {
	same := bytes.Equal(text, w.text)
	if !same {
		w.text, w.rulesAt = text, ""
		if f, err := config.Parse(text); err == nil {
			w.rulesAt = w.home.inHome(f.Scanner.Rules)
		}
	}
	former := w.rules
	if w.rules = nil; w.rulesAt != "" {
		w.rules, _ = config.Read(w.rulesAt) // loading them reports any error
	}
	return !same || !bytes.Equal(former, w.rules)
}

func (w *watcher) reload() error {
	cfg, err := w.home.assemble(w.text, w.workspace, w.current.Runner)
	if err != nil {
		return err
	}
	if err := w.server.Reload(cfg); err != nil { // assemble has checked it
		return err
	}
	w.current.Runner.CloseIdleConnections()
	w.current, w.good, w.edition = cfg, w.text, w.edition+1
	return nil
}

// inUse returns the latest good configuration.
func (w *watcher) inUse() (edition int, text []byte, parts tool.Config) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.edition, w.good, w.current
}
