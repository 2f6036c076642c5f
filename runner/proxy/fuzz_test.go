package proxy

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/runner/internal/byterange"
)

// A client gets the range that net/http would have served it, or the whole, while the
// service is never asked for a slice.
func FuzzRange(f *testing.F) {
	for _, asked := range []string{"bytes=2-5", "Bytes=7-", "bytes=-3", "bytes=-0", "bytes=5-2", "bytes=0-1,4-5", "bytes=99-999", "bytes= 1 - 2"} {
		f.Add(asked, uint8(20))
	}
	f.Fuzz(func(t *testing.T, asked string, size uint8) {
		content := testsecret.From("range", testsecret.Alnum, 1+int(size))
		serve := func(req *http.Request) *httptest.ResponseRecorder {
			w := httptest.NewRecorder()
			http.ServeContent(w, req, "", time.Time{}, strings.NewReader(content))
			return w
		}
		req := &http.Request{Method: http.MethodGet, Header: http.Header{"Range": {strings.ToLower(asked)}}}
		want := serve(req)
		if want.Code == http.StatusPartialContent && !byterange.IsVendors("X-Ms-Range", []string{asked}) {
			t.Fatal("under a vendor's header it is not known for a range")
		}

		req.Header.Set("Range", asked)
		p := widen(req)
		wide := serve(req)
		if wide.Code == http.StatusPartialContent && wide.Body.String() != content && p.first <= margin {
			t.Fatalf("the service is asked for %q", req.Header.Get("Range"))
		}
		resp := wide.Result()
		defer resp.Body.Close()
		if err := p.narrow(resp); err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(resp.Body)
		switch {
		case err != nil:
			t.Fatal(err)
		case p == nil:
			if string(got) != content {
				t.Fatalf("got %q, and not the whole", got)
			}
		case resp.StatusCode != want.Code || resp.Header.Get("Content-Range") != want.Header().Get("Content-Range"),
			want.Code == http.StatusPartialContent && string(got) != want.Body.String():
			t.Fatalf("got %d %v %q, want %d %v %q", resp.StatusCode, resp.Header, got, want.Code, want.Header(), want.Body)
		}
	})
}
