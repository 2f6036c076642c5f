//go:build integration

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tongs/tongs/internal/test/testdb"
	"github.com/tongs/tongs/internal/test/testsecret"
)

// BenchmarkTeam has 64 clients call a service through one server, each as fast as it is answered.
func BenchmarkTeam(b *testing.B) {
	program := binary(b, "cmd/tongs")
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprint(w, req.Header.Get("X-Key"), strings.Repeat(" and so on", 100))
	}))
	defer api.Close()
	redis := testdb.Start(b, testdb.Redis, testdb.Options{})
	for _, c := range []struct{ name, config string }{
		{"files", ""},
		{"redis", fmt.Sprintf("audit.output = 'stdout'\nstate = { url = %q, password = 'env://REDIS' }\n", redis.URL)},
	} {
		b.Run(c.name, func(b *testing.B) {
			home := b.TempDir()
			config := c.config + fmt.Sprintf("http.requests_per_second = 60000\nservices.api = { base_url = %q, headers.X-Key = '{{env://KEY}}' }\n", api.URL)
			if err := os.WriteFile(filepath.Join(home, "config.toml"), []byte(config), 0o600); err != nil {
				b.Fatal(err)
			}
			loadTeam(b, func(args ...string) *exec.Cmd {
				cmd := exec.Command(program, args...)
				cmd.Env = []string{"HOME=" + home, "TONGS_HOME=" + home, "TONGS_KEY_STORAGE=file", "KEY=" + testsecret.New("key"), "REDIS=" + redis.AdminPassword}
				return cmd
			})
		})
	}
}

func loadTeam(b *testing.B, tongs func(args ...string) *exec.Cmd) {
	const clients = 64
	server := tongs("serve", "--http", "127.0.0.1:0", "--workspace", b.TempDir())
	server.Stdout = io.Discard
	r, message := startReplica(b, server), toolCall("api_call", callAPI)
	r.transport = &http.Transport{MaxIdleConnsPerHost: clients}
	call := func(token string) time.Duration {
		start := time.Now()
		if reply := r.post(token, message); !strings.Contains(reply, "[hidden:env://KEY] and so on") {
			b.Errorf("%.300s", reply)
		}
		return time.Since(start)
	}

	turns, times := make(chan struct{}), make([][]time.Duration, clients)
	var working sync.WaitGroup
	for i := range clients {
		out, err := tongs("token", "create", fmt.Sprint("client", i)).Output()
		if err != nil {
			b.Fatal(err)
		}
		token := strings.TrimSpace(string(out))
		call(token) // the first makes the client's own server
		working.Go(func() {
			for range turns {
				times[i] = append(times[i], call(token))
			}
		})
	}
	start := time.Now()
	for b.Loop() {
		turns <- struct{}{}
	}
	close(turns)
	working.Wait()
	all := slices.Sorted(slices.Values(slices.Concat(times...)))
	b.ReportMetric(float64(len(all))/time.Since(start).Seconds(), "calls/s")
	b.ReportMetric(all[len(all)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(all[len(all)*99/100].Seconds()*1000, "p99-ms")
}
