//go:build integration && stress

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// processorTime returns what a running process has used. Unlike the clock's, it grows little on a busy machine.
func processorTime(t *testing.T, pid int) time.Duration {
	t.Helper()
	var used unix.Timespec
	must(t, unix.ClockGettime(int32(^pid<<3|2), &used)) // the clock that clock_getcpuclockid gives
	return time.Duration(used.Nano())
}

// memoryMiB returns a line of a process's status, such as VmRSS or its peak, VmHWM.
func memoryMiB(t *testing.T, pid int, line string) int {
	t.Helper()
	_, rest, _ := strings.Cut(readText(t, fmt.Sprintf("/proc/%d/status", pid)), line+":")
	var kib int
	_, err := fmt.Sscan(rest, &kib)
	must(t, err)
	return kib >> 10
}

// serveText starts the service api, and returns its URL and its table for config.toml. The path
// /N gives N lines of 64 bytes as HTML, and /-1 gives them for ever.
func serveText(t *testing.T) (url, table string) {
	const line = "<p>Lorem ipsum dolor sit amet, consectetur adipiscing elit.</p>\n"
	lines := strings.Repeat(line, 1024)
	url = serveLoopback(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/html")
		switch r.URL.Path {
		case "/silent":
			<-r.Context().Done()
		case "/announced":
			w.Header().Set("Content-Length", fmt.Sprint(1<<40))
		}
		left, _ := strconv.Atoi(r.URL.Path[1:]) // any other path has no body
		for ; left < 0 || left >= 1024; left -= 1024 {
			if _, err := io.WriteString(w, lines); err != nil {
				return
			}
		}
		fmt.Fprint(w, lines[:left*len(line)])
	})
	return url, fmt.Sprintf("[services.api]\nbase_url = %q\nheaders.X-Key = '{{local://key}}'\n[web]\nallow_private = [%[1]q]\n", url)
}
