// Command scanbench compares tongs scan with gitleaks and betterleaks, and prints
// two Markdown tables: what each finds in the held-out files of filecorpus, and
// what each costs on Go's source tree, next to ripgrep reading it.
//
//	go run ./internal/test/scanbench [-v]
//
// It takes the programs from PATH and leaves out those that are missing. Each
// runs with its default rules; none is asked to validate a secret online.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/tongs/tongs/internal/test/filecorpus"
)

const seed = "scanbench"

func main() {
	verbose := flag.Bool("v", false, "list the misses and false alarms of tongs")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := compare(ctx, os.Stdout, *verbose)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "scanbench:", err)
		os.Exit(1)
	}
}

func compare(ctx context.Context, w io.Writer, verbose bool) (err error) {
	var found []program
	for _, p := range []program{ripgrep, tongs, peer("gitleaks"), peer("betterleaks")} {
		if p.file, err = exec.LookPath(p.name); err != nil {
			fmt.Fprintf(w, "- %s: left out, as it is not in PATH\n", p.name)
			continue
		}
		fmt.Fprintf(w, "- %s: %s\n", p.name, p.version(ctx))
		found = append(found, p)
	}
	if len(found) == 0 {
		return errors.New("nothing to compare; put tongs, gitleaks, betterleaks or rg in PATH")
	}
	goroot, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return fmt.Errorf("find Go's source tree: %w", err)
	}

	dir, err := os.MkdirTemp("", "scanbench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	files := filecorpus.HeldOut(seed)
	if err := write(dir, files); err != nil {
		return err
	}
	if err := printAccuracy(ctx, w, found, dir, files, verbose); err != nil {
		return err
	}
	tree := filepath.Join(strings.TrimSpace(string(goroot)), "src")
	return printCost(ctx, w, found, tree, filepath.Join(dir, files[0].Path))
}

func write(dir string, files []filecorpus.File) error {
	for _, f := range files {
		name := filepath.Join(dir, f.Path)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(name, []byte(f.Text), 0o600); err != nil {
			return err
		}
	}
	return nil
}
