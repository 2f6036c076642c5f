package proxy_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/runner"
)

type openGate struct{}

func (openGate) Mode() gate.Mode                          { return gate.Off }
func (openGate) Release(context.Context, gate.Call) error { return nil }
func (openGate) Admit(context.Context, gate.Call) (gate.Verdict, error) {
	return gate.Verdict{Decision: gate.Allow}, nil
}

func packed[W io.WriteCloser](t *testing.T, open func(io.Writer) W, text string) string {
	var out bytes.Buffer
	w := open(&out)
	_, err := io.WriteString(w, text)
	must(t, err)
	must(t, w.Close())
	return out.String()
}

func TestAnUploadIsSearchedForMethodOnItsWay(t *testing.T) {
	const json, form = "application/json", "multipart/form-data; boundary=x"
	gzipped := func(text string) string { return packed(t, gzip.NewWriter, text) }
	object := func(key, rest string) string { return `{"a":{"_method":"` + rest + `"},"` + key + `":"DELETE"}` }
	parts := func(key, rest string) string {
		return "--x\r\nContent-Disposition: form-data; name=a\r\n\r\n<input name=\"_method\">; name=\"_method\"" + rest +
			"\r\n--x\r\nContent-Disposition: form-data;" + strings.Repeat(" ", 40<<10) + "Name=\"" + key + "\"\r\n\r\nDELETE\r\n--x--\r\n"
	}
	for name, c := range map[string]struct {
		kind, encoding string
		streamed       bool
		body           func(key string) string
	}{
		"streamed JSON": {json, "", true, func(key string) string { return object(strings.Replace(key, "e", `\u0065`, 1), "") }},
		"streamed form": {form, "", true, func(key string) string { return parts(key, "") }},
		"a charset":     {json, "UTF-8", false, func(key string) string { return object(key, "") }},
		"large form":    {form, "", false, func(key string) string { return parts(key, strings.Repeat("a", 32<<20)) }},
		"gzip":          {json, "gzip", false, func(key string) string { return gzipped(object(key, strings.Repeat("a", 1<<20))) }},
		"two members":   {json, "gzip", false, func(key string) string { return gzipped(`{"`+key[:3]) + gzipped(key[3:]+`":"DELETE"}`) }},
		"bare deflate": {json, "deflate", true, func(key string) string {
			return packed(t, func(w io.Writer) *flate.Writer { bare, _ := flate.NewWriter(w, flate.BestSpeed); return bare }, object(key, ""))
		}},
		"deflate": {form, "deflate", true, func(key string) string { return packed(t, zlib.NewWriter, parts(key, "")) }},
	} {
		t.Run(name, func(t *testing.T) {
			var whole atomic.Int32
			r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
				got := digest(req.Body)
				if strings.HasSuffix(got, "<nil>") {
					whole.Add(1)
				}
				_, _ = io.WriteString(w, got)
			})
			run := r.openUnder(runner.WithCaller(t.Context(), runner.Caller{Gate: openGate{}}))
			post := func(text string) outcome {
				var body io.Reader = strings.NewReader(text)
				if c.streamed {
					body = io.MultiReader(body)
				}
				headers := []string{"Content-Type: " + c.kind}
				if c.encoding != "" {
					headers = append(headers, "Content-Encoding: "+c.encoding)
				}
				resp, err := run.send(http.MethodPost, base, body, headers...)
				must(t, err)
				defer resp.Body.Close()
				reply, err := io.ReadAll(resp.Body)
				return outcome{*resp, string(reply), err}
			}
			post(c.body("method")).want(t, http.StatusOK, digest(strings.NewReader(c.body("method"))))
			post(c.body("_method")).want(t, http.StatusForbidden, "_method")
			equal(t, whole.Load(), 1)
		})
	}
}

func TestAnEncodingThatCannotBeSearchedGoesOnlyToAModel(t *testing.T) {
	for isModel, status := range map[bool]int{false: http.StatusForbidden, true: http.StatusOK} {
		r := newRig(t, echo)
		r.services["api"].Model = isModel
		run := r.openUnder(runner.WithCaller(t.Context(), runner.Caller{Gate: openGate{}}))
		run.do(http.MethodPost, base, "packed", "Content-Type: application/json", "Content-Encoding: zstd").want(t, status, "")
	}
}
