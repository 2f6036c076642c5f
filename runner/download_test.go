package runner

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tongs/tongs/internal/workspace"
)

func TestOnlyADownloadCountsAsSaved(t *testing.T) {
	for _, c := range []struct {
		line, changes string
		want          bool
	}{
		{"npm,test", "coverage.json", false},
		{"node,--watch,src/old", "src/old", false},
		{"sh,-c,npm run build >/dev/null 2>&1", "build", false},
		{"curl,-o,/dev/null,https://a.test/b", "b", false},
		{"kubectl,get,pods,-o,json", "src/old", false},
		{"curl,-sSLo,src/a b,https://a.test/b", "src/a b", true},
		{"curl,-O,https://a.test/old?v=2", "old", true},
		{"wget,https://a.test/", "index.html", true},
		{"sh,-c,curl https://a.test/b>src/old", "src/old", true},
		{"gh,run,download,1,--dir=src", "src/old", true},
		{"aws,s3,sync,s3://bucket,.", "src/old", true},
	} {
		t.Run(c.line, func(t *testing.T) {
			t.Parallel()
			w, err := workspace.New(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			write := func(name string) {
				_ = os.MkdirAll(filepath.Dir(w.Join(name)), 0o700) // or the write fails
				if err := os.WriteFile(w.Join(name), []byte(name), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			write("old")
			write("src/old")
			time.Sleep(50 * time.Millisecond) // past the grain of the files' times
			args, began := strings.Split(c.line, ","), time.Now()
			d := downloadOf(&exec.Cmd{Path: args[0], Args: args, Dir: w.Path()})
			if d.landed(w, began) {
				t.Error("it counts before anything has changed")
			}
			time.Sleep(20 * time.Millisecond)
			if write(c.changes); d.landed(w, began) != c.want {
				t.Errorf("after a change of %s, want %t", c.changes, c.want)
			}
		})
	}
}
