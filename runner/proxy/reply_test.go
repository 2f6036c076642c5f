package proxy_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tongs/tongs/internal/test/testsecret"
)

const (
	text        = "Content-Type: text/plain"
	binaryType  = "Content-Type: application/octet-stream"
	unmaskedEnd = " the end"
)

func file(content string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		setHeaders(w.Header(), headers)
		http.ServeContent(w, req, "", time.Time{}, strings.NewReader(content))
	}
}

func noiseText(t *testing.T, n int64) string {
	content, err := io.ReadAll(noise(n))
	must(t, err)
	return string(content)
}

func TestSecretCannotComeBack(t *testing.T) {
	filler := strings.Repeat("an ordinary line\n", 300_000)
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	fmt.Fprint(zip, filler, token, unmaskedEnd)
	must(t, zip.Close())
	careless := func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Link", token)
		w.WriteHeader(http.StatusEarlyHints)
		reply(packed.String(), text, "Content-Encoding: gzip", "Set-Cookie: sid=1", "Alt-Svc: h3", "Location: /?key="+token)(w, req)
		w.Header().Set(http.TrailerPrefix+"X-Late", token)
	}
	bothProtocols(t, serving(careless), func(t *testing.T, _ *rig, c *run) {
		got := c.get(base, "Accept-Encoding: br")
		must(t, got.err)
		equal(t, got.text == filler+marker+unmaskedEnd, true)
		got.Header.Del("Date")
		equal(t, got.Header, http.Header{"Content-Type": {"text/plain"}, "Link": {marker}, "Location": {"/?key=" + marker}})
		equal(t, got.Trailer, http.Header{"X-Late": {marker}})
	})
}

func TestRepliesWithoutABody(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusNoContent, http.StatusFound, http.StatusNotModified} {
		empty := func(w http.ResponseWriter, _ *http.Request) {
			setHeaders(w.Header(), []string{text})
			w.WriteHeader(status)
		}
		bothProtocols(t, serving(empty), func(t *testing.T, _ *rig, c *run) {
			c.get(base).want(t, status, "")
			c.do(http.MethodHead, base, "").want(t, status, "")
			equal(t, c.end(), nil)
		})
	}
}

func TestRespelledSecretIsMasked(t *testing.T) {
	for name, spelled := range map[string]string{
		"Basic":  base64.StdEncoding.EncodeToString([]byte("git:" + token)),
		"UTF-16": strings.Join(strings.Split(token, ""), "\x00"),
	} {
		t.Run(name, func(t *testing.T) {
			newRig(t, reply(spelled, text)).open().get(base).want(t, http.StatusOK, marker)
		})
	}
}

func TestEncodingThatCannotBeCheckedIsWithheld(t *testing.T) {
	newRig(t, reply(token, "Content-Encoding: br")).open().get(base).want(t, http.StatusBadGateway, "cannot be checked")
}

func TestDownloadsArriveByteForByte(t *testing.T) {
	lookalike := "ghp_" + testsecret.From("pattern", testsecret.Alnum, 36)
	for kind, content := range map[string]string{
		"Content-Type: application/x-git-upload-pack-result": noiseText(t, 3<<20),
		"Content-Type: text/plain; charset=latin1":           "caf\xe9 \x1b[1m\r\n" + lookalike,
	} {
		bothProtocols(t, serving(file(content, kind)), func(t *testing.T, _ *rig, c *run) {
			got := c.get(base)
			must(t, got.err)
			equal(t, got.text == content, true)
			equal(t, c.do(http.MethodHead, base, "").ContentLength, int64(len(content)))
		})
	}
}

func TestDownloadWithASecretBreaksOff(t *testing.T) {
	bothProtocols(t, serving(file(noiseText(t, 1<<20)+token+unmaskedEnd, binaryType)), func(t *testing.T, _ *rig, c *run) {
		if got := c.get(base); got.err == nil || strings.Contains(got.text, token[:8]) {
			t.Errorf("got %d bytes, %v", len(got.text), got.err)
		}
		contains(t, c.end(), "holds a secret (test://token)")
	})
}

func TestRanges(t *testing.T) {
	content := noiseText(t, 7<<20)
	size := len(content)
	c := newRig(t, file(content, binaryType)).open()
	for asked, want := range map[string][2]int{
		"0-0": {0, 0}, "5-9": {5, 9}, "3500000-3500009": {3500000, 3500009},
		"7340000-": {7340000, size - 1}, "7340000-9999999": {7340000, size - 1}, "-10": {size - 10, size - 1},
	} {
		got := c.get(base, "Range: bytes="+asked)
		got.want(t, http.StatusPartialContent, "")
		equal(t, got.text, content[want[0]:want[1]+1])
		equal(t, got.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-%d/%d", want[0], want[1], size))
	}
	c.get(base, fmt.Sprintf("Range: bytes=%d-", size)).want(t, http.StatusRequestedRangeNotSatisfiable, "")
	equal(t, c.get(base, "Range: bytes=0-1,5-6").text == content, true)
}

func TestSecretCannotBeFetchedInSlices(t *testing.T) {
	c := newRig(t, file("key: "+token+unmaskedEnd, text)).open()
	for i := range len(token) {
		if got := c.get(base, fmt.Sprintf("Range: bytes=%d-%[1]d", len("key: ")+i)); got.err == nil && got.StatusCode != http.StatusBadGateway {
			t.Fatalf("byte %d: got %d %q", i, got.StatusCode, got.text)
		}
	}
}

func TestEventsArriveBeforeTheStreamEnds(t *testing.T) {
	for _, kind := range []string{"text/event-stream", "application/x-ndjson"} {
		events := func(w http.ResponseWriter, req *http.Request) {
			reply("data: "+token+"\n\n", "Content-Type: "+kind)(w, req)
			w.(http.Flusher).Flush()
			<-req.Context().Done()
		}
		bothProtocols(t, serving(events), func(t *testing.T, r *rig, c *run) {
			resp, err := c.send(http.MethodGet, base, nil)
			must(t, err)
			defer resp.Body.Close()
			line, err := bufio.NewReader(resp.Body).ReadString('\n')
			must(t, err)
			equal(t, line, "data: "+marker+"\n")

			c.end()
			equal(t, len(r.ring.Events()), 2) // the end of the run waits for the request's
		})
	}
}
