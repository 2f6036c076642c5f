package release

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var (
	update = flag.Bool("update", false, "record additions to the API")
	fresh  = flag.Bool("fresh", false, "with -update, forget the old record")
)

// Facts are the lines of a record. Most offer something, and must stay. One of the
// form "X needs Y" is a demand on programs: it may go, but X may not gain one.
type facts map[string]bool

const needs = " needs "

func (f facts) offer(format string, args ...any) { f[fmt.Sprintf(format, args...)] = true }

func (f facts) demand(subject, what string) { f[subject], f[subject+needs+what] = true, true }

// compare tells how now differs from old.
func compare(old, now facts) (breaking, harmless []string) {
	for _, line := range slices.Sorted(maps.Keys(old)) {
		switch {
		case now[line]:
		case strings.Contains(line, needs):
			harmless = append(harmless, "- "+line)
		default:
			breaking = append(breaking, "- "+line)
		}
	}
	for _, line := range slices.Sorted(maps.Keys(now)) {
		switch subject, _, isDemand := strings.Cut(line, needs); {
		case old[line]:
		case isDemand && old[subject]:
			breaking = append(breaking, "+ "+line)
		default:
			harmless = append(harmless, "+ "+line)
		}
	}
	return breaking, harmless
}

// checkRecord holds now against a file of the record.
func checkRecord(t *testing.T, name string, now facts) {
	t.Helper()
	if len(now) == 0 {
		t.Fatal("nothing was found to record")
	}
	path, old := filepath.Join("testdata", "api", name+".txt"), facts{}
	if _, err := os.Stat(path); err == nil && !*fresh {
		for line := range strings.Lines(read(t, path)) {
			old[strings.TrimSpace(line)] = true
		}
		delete(old, "")
	}
	switch breaking, harmless := compare(old, now); {
	case len(breaking) > 0:
		t.Errorf("this would break programs; see docs/compatibility.md:\n%s", strings.Join(breaking, "\n"))
	case *update:
		write(t, path, strings.Join(slices.Sorted(maps.Keys(now)), "\n")+"\n")
	case len(harmless) > 0:
		t.Errorf("run `make api` to promise this for good:\n%s", strings.Join(harmless, "\n"))
	}
}

func TestAPI(t *testing.T) {
	for name, find := range map[string]func(*testing.T) facts{
		"go":       func(t *testing.T) facts { return goAPI(t) },
		"commands": commands, "tools": tools, "config": configuration, "plugin": pluginProtocol, "routes": routes,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkRecord(t, name, find(t))
		})
	}
}
