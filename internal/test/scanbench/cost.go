package main

import (
	"context"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	treeRuns = 3
	fileRuns = 9
	slow     = 5 * time.Second // of CPU time; a run past it is not repeated
)

// printCost expects ripgrep first, if at all: it is the yardstick, and fills the page cache.
func printCost(ctx context.Context, w io.Writer, programs []program, tree, smallFile string) error {
	fmt.Fprint(w, "\nGo's source tree, and one small file:\n\n")
	fmt.Fprintln(w, "| Program | CPU time | Against rg | Peak memory | Findings outside tests | One small file |")
	fmt.Fprintln(w, "|---|--:|--:|--:|--:|--:|")
	var reading time.Duration
	for _, p := range programs {
		large, err := measure(ctx, p, tree, ".", treeRuns)
		if err != nil {
			return err
		}
		small, err := measure(ctx, p, filepath.Dir(smallFile), filepath.Base(smallFile), fileRuns)
		if err != nil {
			return err
		}
		if p.name == ripgrep.name {
			reading = large.cpu
		}
		ratio, memory, findings := "-", "-", "-"
		if reading > 0 {
			ratio = fmt.Sprintf("%.1f×", large.cpu.Seconds()/reading.Seconds())
		}
		if large.memory > 0 {
			memory = fmt.Sprintf("%d MiB", large.memory>>20)
		}
		if p.parse != nil {
			findings = fmt.Sprint(len(slices.DeleteFunc(large.findings, finding.inTests)))
		}
		fmt.Fprintf(w, "| %s | %.2f s | %s | %s | %s | %d ms |\n",
			p.name, large.cpu.Seconds(), ratio, memory, findings, small.wall.Milliseconds())
	}
	return nil
}

// measure returns the median times and the highest peak of up to n runs.
func measure(ctx context.Context, p program, dir, target string, n int) (result, error) {
	var cpu, wall []time.Duration
	var sum result
	for range n {
		r, err := p.run(ctx, dir, target)
		if err != nil {
			return result{}, err
		}
		cpu, wall = append(cpu, r.cpu), append(wall, r.wall)
		sum.findings, sum.memory = r.findings, max(sum.memory, r.memory)
		if r.cpu > slow {
			break
		}
	}
	sum.cpu, sum.wall = median(cpu), median(wall)
	return sum, nil
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// inTests reports whether f is in a Go test file, or under a folder with "test" in its name.
func (f finding) inTests() bool {
	return strings.HasSuffix(f.Path, "_test.go") || strings.Contains(path.Dir(f.Path), "test")
}
