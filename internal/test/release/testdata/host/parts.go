package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tongs/tongs/firewall"
	"github.com/tongs/tongs/lease"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mask/detect"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/scanner"
)

// A safe is a resolver.Resolver.
type safe map[string]resolver.Secret

func (s safe) Resolve(_ context.Context, r ref.Ref) (resolver.Credential, error) {
	if secret, ok := s[r.Path()]; ok {
		return resolver.Value(secret), nil
	}
	return resolver.Credential{}, resolver.ErrNotFound
}

// A desk is a lease.LeaseManager that counts.
type desk struct {
	from                         resolver.Resolver
	acquired, rejected, released atomic.Int32
}

func (d *desk) Acquire(ctx context.Context, r ref.Ref) (lease.Hold, error) {
	credential, err := d.from.Resolve(ctx, r)
	if err != nil {
		return nil, err
	}
	d.acquired.Add(1)
	return &loan{desk: d, credential: credential}, nil
}

func (*desk) Close(context.Context) error { return nil }

type loan struct {
	desk       *desk
	credential resolver.Credential
	once       sync.Once
}

func (l *loan) Credential() resolver.Credential { return l.credential }
func (l *loan) Reject()                         { l.desk.rejected.Add(1) }
func (l *loan) Ending() <-chan struct{}         { return nil }
func (l *loan) Release()                        { l.once.Do(func() { l.desk.released.Add(1) }) }

// A censor is a mask.Sanitizer with a marker of its own.
type censor struct{ labels sync.Map }

func (c *censor) Learn(label, value string) error {
	c.labels.Store(value, label)
	return nil
}

func (c *censor) Writer(w io.Writer, _ mask.Options) mask.Stream {
	return &draft{censor: c, to: w, hidden: mask.Report{}}
}

type draft struct {
	censor *censor
	to     io.Writer
	held   bytes.Buffer
	hidden mask.Report
}

func (d *draft) Write(p []byte) (int, error) { return d.held.Write(p) }
func (d *draft) Close() error                { return d.Flush() }
func (d *draft) Hidden() mask.Report         { return d.hidden }

func (d *draft) Flush() error {
	text := d.held.String()
	d.held.Reset()
	for value, label := range d.censor.labels.Range {
		if n := strings.Count(text, value.(string)); n > 0 {
			d.hidden[label.(string)] += n
			text = strings.ReplaceAll(text, value.(string), fmt.Sprintf("(censored %s)", label))
		}
	}
	_, err := io.WriteString(d.to, text)
	return err
}

// A shelf is a firewall.Firewall that serves only what it holds.
type shelf map[string]string

func (s shelf) Blocks(path string) bool { return s[filepath.Base(path)] == "" }

func (s shelf) Read(_ context.Context, req firewall.Request) (firewall.Page, error) {
	if s.Blocks(req.Path) {
		return firewall.Page{}, fmt.Errorf("%w: it is not on the shelf", firewall.ErrBlocked)
	}
	return firewall.Page{Content: s[filepath.Base(req.Path)], TotalLines: 1}, nil
}

// A pedant is a scanner.Scanner that finds unfinished work.
type pedant struct{}

func (pedant) Scan(_ context.Context, fsys fs.FS, root string, yield func(scanner.Finding) bool) (sum scanner.Summary, err error) {
	err = fs.WalkDir(fsys, root, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		sum.Files++
		text, err := fs.ReadFile(fsys, path)
		finding := scanner.Finding{Path: path, Line: 1, EndLine: 1, Column: 1, Rule: "unfinished", Severity: detect.High}
		if bytes.HasPrefix(text, []byte("unfinished")) && !yield(finding) {
			return fs.SkipAll
		}
		return err
	})
	return sum, err
}
