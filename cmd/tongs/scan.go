package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tongs/tongs/internal/atomicfile"
	"github.com/tongs/tongs/internal/ignorerules"
	"github.com/tongs/tongs/mcpserver/host"
	"github.com/tongs/tongs/scanner"
	"github.com/tongs/tongs/scanner/report"
)

const (
	scanFound  = 1
	scanFailed = 2
)

type scanFlags struct {
	path, format, minSeverity      string
	baseline, writeBaseline, rules string
	staged, ignoreRules, all       bool
}

func (c cli) scan() *cobra.Command {
	var flags scanFlags
	cmd := &cobra.Command{
		Use:   "scan [PATH|-]",
		Short: "Find the secrets in a folder, a file or standard input",
		Long: "Find the secrets in a folder, a file or standard input.\n\n" +
			"Exits with 0 if there are none, 1 if there are, and 2 on an error.",
		Example: "  tongs scan --ignore-rules\n  tongs scan --staged --baseline .tongs-baseline.json",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := arguments(0, 1)(cmd, args); err != nil {
				return exit{scanFailed, err}
			}
			if len(args) > 0 {
				flags.path = args[0]
			}
			switch found, err := c.runScan(cmd.Context(), flags); {
			case err != nil:
				return exit{scanFailed, err}
			case found:
				return exit{code: scanFound}
			}
			return nil
		},
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return exit{scanFailed, err} })
	set := cmd.Flags()
	set.StringVar(&flags.format, "format", "text", "the report's `format`: text, json or sarif")
	set.StringVar(&flags.minSeverity, "min-severity", "low", "the least `severity` to report: low, medium, high or critical")
	set.BoolVar(&flags.staged, "staged", false, "scan the files staged in git, as they would be committed")
	set.StringVar(&flags.baseline, "baseline", "", "leave out the findings that this `file` lists")
	set.StringVar(&flags.writeBaseline, "write-baseline", "", "accept all findings, by listing them in this `file`")
	set.StringVar(&flags.rules, "rules", "", "also apply the rules of this gitleaks-format `file`")
	set.BoolVar(&flags.ignoreRules, "ignore-rules", false, "recommend rules that keep agents out of the files with findings")
	set.BoolVar(&flags.all, "all", false, "also enter dependency and version control folders")
	return cmd
}

func (f scanFlags) validate() error {
	switch {
	case f.path == "-" && (f.staged || f.ignoreRules):
		return errors.New("--staged and --ignore-rules need files, not standard input")
	case f.writeBaseline != "" && f.baseline != "":
		return errors.New("--write-baseline lists every finding anew; leave out --baseline")
	}
	return nil
}

func (c cli) scanOptions(f scanFlags) (opts scanner.Options, err error) {
	if err := f.validate(); err != nil {
		return opts, err
	}
	if err := opts.MinSeverity.UnmarshalText([]byte(f.minSeverity)); err != nil {
		return opts, fmt.Errorf("--min-severity: %w", err)
	}
	if f.all {
		opts.SkipFolders = []string{}
	}
	if f.baseline != "" {
		if opts.Baseline, err = parseFile(f.baseline, report.ReadBaseline); err != nil {
			return opts, fmt.Errorf("--baseline: %w", err)
		}
	}
	if f.rules != "" {
		if opts.Rules, err = parseFile(f.rules, scanner.ParseGitleaks); err != nil {
			return opts, fmt.Errorf("--rules: %w", err)
		}
		for _, note := range opts.Rules.Ignored() {
			c.warn(fmt.Errorf("warning: --rules: %s", note))
		}
	}
	return opts, nil
}

func parseFile[T any](path string, parse func(io.Reader) (T, error)) (parsed T, err error) {
	f, err := os.Open(path)
	if err != nil {
		return parsed, err
	}
	defer f.Close()
	return parse(f)
}

// runScan writes the report, and tells whether it holds findings that nobody has accepted.
func (c cli) runScan(ctx context.Context, f scanFlags) (found bool, err error) {
	out, err := report.New(os.Stdout, f.format, host.Version())
	if err != nil {
		return false, fmt.Errorf("--format: %w", err)
	}
	opts, err := c.scanOptions(f)
	if err != nil {
		return false, err
	}
	var accepted bytes.Buffer
	baseline := report.NewBaseline(&accepted)
	var paths []string
	progress := newScanProgress(f.format)
	opts.Progress = progress.show
	summary, err := c.scanSource(ctx, f, opts, func(finding scanner.Finding) bool {
		found = true
		if f.ignoreRules && (len(paths) == 0 || paths[len(paths)-1] != finding.Path) {
			paths = append(paths, finding.Path)
		}
		if f.writeBaseline != "" {
			baseline.Add(finding)
		}
		progress.clear()
		return out.Add(finding)
	})
	if progress.clear(); err != nil {
		return false, err
	}
	if err := out.Close(summary, ignorerules.For(paths)); err != nil {
		return false, err
	}
	for _, u := range summary.Unread {
		c.warn(fmt.Errorf("warning: %s was not searched: %s", u.Path, u.Cause))
	}
	if f.writeBaseline != "" {
		if err := errors.Join(baseline.Close(summary, nil), atomicfile.WriteFile(f.writeBaseline, accepted.Bytes(), 0o644)); err != nil {
			return false, fmt.Errorf("--write-baseline: %w", err)
		}
		found = false
	}
	if !found && summary.Skipped.Unreadable > 0 {
		return false, errors.New("the scan is incomplete, as not everything could be read")
	}
	return found, nil
}

func (c cli) scanSource(ctx context.Context, f scanFlags, opts scanner.Options, yield func(scanner.Finding) bool) (scanner.Summary, error) {
	switch {
	case f.staged:
		return scanStaged(ctx, scanner.New(opts), f.path, yield)
	case f.path == "-":
		return scanner.New(opts).ScanReader(ctx, "stdin", os.Stdin, yield)
	}
	top, root, err := locateScan(f.path)
	if err != nil {
		return scanner.Summary{}, err
	}
	opts.Skip = top.inside(c.Dir)
	return scanner.New(opts).Scan(ctx, top, root, yield)
}

// A scanProgress keeps one line of a terminal up to date. A quick scan shows none.
type scanProgress struct {
	out   *os.File // nil to show nothing
	last  time.Time
	width int
}

func newScanProgress(format string) *scanProgress {
	// Only text comes in whole lines, which can share a terminal with this one.
	if !term.IsTerminal(int(os.Stderr.Fd())) || term.IsTerminal(int(os.Stdout.Fd())) && format != "text" {
		return &scanProgress{}
	}
	return &scanProgress{out: os.Stderr, last: time.Now()}
}

func (p *scanProgress) show(s scanner.Summary) {
	if p.out == nil || time.Since(p.last) < 100*time.Millisecond {
		return
	}
	p.last = time.Now()
	p.width, _ = fmt.Fprintf(p.out, "Scanning: %d files, %d MiB\r", s.Files, s.Bytes>>20)
}

func (p *scanProgress) clear() {
	if p.width > 0 {
		fmt.Fprintf(p.out, "%*s\r", p.width, "")
		p.width = 0
	}
}
