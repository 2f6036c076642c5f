package proxy_test

import (
	"io"
	"net/http"
	"os/exec"
	"runtime"
	"runtime/metrics"
	"strconv"
	"testing"

	"github.com/tongs/tongs/internal/test/testcorpus"
)

// BenchmarkStart opens a proxy, with the system's roots in its bundle, and closes it.
func BenchmarkStart(b *testing.B) {
	r := newRig(b, echo)
	runner := r.runner()
	for b.Loop() {
		route, err := r.proxy.Open(b.Context(), runner, r.confinement, &exec.Cmd{Env: []string{}})
		must(b, err)
		must(b, route.Close())
	}
}

// BenchmarkConnection makes one small request on a new connection.
func BenchmarkConnection(b *testing.B) {
	bothWays(b, reply("hello"), func(b *testing.B, transport *http.Transport, url string) {
		for b.Loop() {
			download(b, transport, url, io.Discard, int64(len("hello")))
			transport.CloseIdleConnections()
		}
	})
}

// BenchmarkDownload200MB has client, proxy and server in one process, and counts the heap of all three.
func BenchmarkDownload200MB(b *testing.B) {
	const chunk, chunks = 1_000_000, 200
	random, err := io.ReadAll(noise(chunk))
	must(b, err)
	for _, c := range []struct {
		name, kind string
		content    []byte
	}{{"binary", binaryType, random}, {"text", text, testcorpus.Log(chunk)}} {
		size := int64(len(c.content)) * chunks
		serve := func(w http.ResponseWriter, _ *http.Request) {
			setHeaders(w.Header(), []string{c.kind, "Content-Length: " + strconv.FormatInt(size, 10)})
			for range chunks {
				_, _ = w.Write(c.content)
			}
		}
		b.Run(c.name, func(b *testing.B) {
			bothWays(b, serve, func(b *testing.B, transport *http.Transport, url string) {
				b.SetBytes(size)
				runtime.GC()
				var heap peakHeap
				for b.Loop() {
					download(b, transport, url, &heap, size)
				}
				b.ReportMetric(float64(heap)/(1<<20), "peak-heap-MiB")
			})
		})
	}
}

func bothWays(b *testing.B, handler http.HandlerFunc, measure func(*testing.B, *http.Transport, string)) {
	b.Run("direct", func(b *testing.B) {
		server := newRig(b, handler).server
		measure(b, server.Client().Transport.(*http.Transport), server.URL)
	})
	b.Run("proxy", func(b *testing.B) { measure(b, newRig(b, handler).open().transport, base) })
}

func download(b *testing.B, transport *http.Transport, url string, to io.Writer, size int64) {
	resp, err := (&http.Client{Transport: transport}).Get(url)
	must(b, err)
	defer resp.Body.Close()
	if n, err := io.Copy(to, resp.Body); err != nil || n != size {
		b.Fatalf("got %d bytes, %v", n, err)
	}
}

// A peakHeap samples the heap, garbage included, at each write.
type peakHeap uint64

func (h *peakHeap) Write(p []byte) (int, error) {
	sample := [1]metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample[:])
	*h = max(*h, peakHeap(sample[0].Value.Uint64()))
	return len(p), nil
}
