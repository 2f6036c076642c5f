package runner_test

import (
	"net/http"
	"net/http/httptest"
	"runtime"
	"runtime/metrics"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/tongs/tongs/internal/test/testcorpus"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/service"
)

// BenchmarkCall shows what a call adds to a direct request. Both end with the
// whole body in a string.
func BenchmarkCall(b *testing.B) {
	for _, c := range []struct {
		name string
		size int
	}{{"1KiB", 1 << 10}, {"1MiB", 1 << 20}} {
		body := testcorpus.Issues(c.size)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json; charset=utf-8")
			w.Header().Set("Content-Length", strconv.Itoa(len(body)))
			_, _ = w.Write(body)
		}))
		b.Cleanup(server.Close)
		measure := func(b *testing.B, get func() (string, error)) {
			b.SetBytes(int64(c.size))
			b.ReportAllocs()
			for b.Loop() {
				if got, err := get(); err != nil || len(got) < c.size { // a marker is longer than the word that it hides
					b.Fatalf("got %d bytes, %v", len(got), err)
				}
			}
		}
		b.Run(c.name+"/direct", func(b *testing.B) {
			measure(b, func() (string, error) {
				_, body, err := fetch(server.Client(), server.URL+"/issues")
				return body, err
			})
		})
		b.Run(c.name+"/tongs", func(b *testing.B) {
			r := newRig(b).start(b, runner.Config{
				Services: map[string]service.Service{"api": bearer(b, server.URL)}, Limits: runner.Limits{MaxOutput: 2 << 20},
			})
			measure(b, func() (string, error) {
				result, err := r.Call(b.Context(), runner.CallRequest{Service: "api", Path: "/issues"})
				return result.Body, err
			})
		})
	}
}

// BenchmarkExec200MB shows that memory does not grow with a command's output.
func BenchmarkExec200MB(b *testing.B) {
	const size = 200_000_000
	r := newRig(b).start(b, program(b, runner.Limits{}))
	req := tool("flood", strconv.Itoa(size), placeholder)
	b.SetBytes(size)
	peak := watchHeap()
	for b.Loop() {
		if result, err := r.Exec(b.Context(), req); err != nil || !result.Truncated || result.ExitCode != 0 {
			b.Fatalf("exit %d, %v", result.ExitCode, err)
		}
	}
	b.ReportMetric(float64(peak())/(1<<20), "peak-heap-MiB")
}

// watchHeap samples the heap, garbage included, until the returned function is called.
func watchHeap() (peak func() uint64) {
	runtime.GC()
	var most uint64
	var sampler sync.WaitGroup
	stop := make(chan struct{})
	sampler.Go(func() {
		sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		for tick := time.Tick(time.Millisecond); ; {
			metrics.Read(sample)
			most = max(most, sample[0].Value.Uint64())
			select {
			case <-stop:
				return
			case <-tick:
			}
		}
	})
	return func() uint64 {
		close(stop)
		sampler.Wait()
		return most
	}
}
