package main

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A finding is a run of lines that a scanner flags. Its fields are those of tongs' report.
type finding struct {
	Path    string `json:"path"`
	Line    int    `json:"line"`
	EndLine int    `json:"end_line"`
}

// A program is a scanner, or ripgrep as the cost of merely reading the files.
type program struct {
	name  string
	file  string   // where PATH has it
	args  []string // what precedes the path to scan
	parse func(report []byte) ([]finding, error)
}

var (
	ripgrep = program{name: "rg", args: []string{"-uuu", "-c", "-F", "password"}}
	tongs   = program{name: "tongs", args: []string{"scan", "--format", "json"}, parse: parseTongs}
)

func peer(name string) program {
	args := []string{"dir", "--no-banner", "--report-format", "json", "--report-path", "-"}
	return program{name: name, args: args, parse: parseGitleaks}
}

func parseTongs(data []byte) ([]finding, error) {
	var report struct{ Findings []finding }
	err := json.Unmarshal(data, &report)
	return report.Findings, err
}

func parseGitleaks(data []byte) ([]finding, error) {
	var report []struct {
		File               string
		StartLine, EndLine int
	}
	err := json.Unmarshal(data, &report)
	var findings []finding
	for _, f := range report {
		findings = append(findings, finding{f.File, f.StartLine, f.EndLine})
	}
	return findings, err
}

// version prefers the module's version: a scanner built by go install does not know its own.
func (p program) version(ctx context.Context) string {
	if info, err := buildinfo.ReadFile(p.file); err == nil && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	out, err := exec.CommandContext(ctx, p.file, "--version").Output()
	if err != nil {
		return "version unknown"
	}
	first, _, _ := strings.Cut(string(out), "\n")
	return strings.TrimSpace(first)
}

// A result is what one run found and cost.
type result struct {
	findings  []finding
	cpu, wall time.Duration
	memory    int64 // peak bytes, or 0 where the system does not tell
}

// run scans target from within dir, so that the findings' paths are relative to dir.
func (p program) run(ctx context.Context, dir, target string) (result, error) {
	cmd := exec.CommandContext(ctx, p.file, append(slices.Clone(p.args), target)...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(cmd.Environ(), overridesDefaults)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	err := cmd.Run()
	// A scanner exits with 1 for findings, and ripgrep for none. A peer that
	// fails does too, but then leaves no report to parse.
	state := cmd.ProcessState
	if err != nil && state.ExitCode() != 1 {
		return result{}, fmt.Errorf("%s: %w\n%s", p.name, err, &stderr)
	}
	r := result{wall: time.Since(start), cpu: state.UserTime() + state.SystemTime(), memory: peakMemory(state)}
	if p.parse == nil {
		return r, nil
	}
	if r.findings, err = p.parse(stdout.Bytes()); err != nil {
		return result{}, fmt.Errorf("read the report of %s: %w\n%s", p.name, err, &stderr)
	}
	for i, f := range r.findings {
		r.findings[i] = finding{filepath.ToSlash(filepath.Clean(f.Path)), f.Line, max(f.Line, f.EndLine)}
	}
	return r, nil
}

// overridesDefaults reports whether a variable could give a program other rules or flags.
func overridesDefaults(variable string) bool {
	prefix, _, _ := strings.Cut(variable, "_")
	return slices.Contains([]string{"TONGS", "GITLEAKS", "BETTERLEAKS", "RIPGREP"}, prefix)
}
