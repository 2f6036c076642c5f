package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/internal/found"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/runner/internal/wsframe"
	"github.com/tongs/tongs/runner/service"
)

// Transport returns a round tripper that adds the named service's credential, for
// use in an [http.Client] or a vendor's SDK. It refuses requests outside the
// service's hosts and routes, so a client that follows redirects is safe; a
// download host is reached without the credential.
//
// Each request is audited. Responses lose their cookies, and known secrets in
// them are masked. Patterns are not, as a program is reading. Masking would corrupt
// a range, or a body whose content type is not textual, so reading those fails at a
// secret; only they keep their length.
//
// A WebSocket's handshake is answered as by net/http, with a body that can be written to.
// Text messages are masked, and a secret in any other closes the socket.
func (r *Runner) Transport(name string) (http.RoundTripper, error) {
	a, ok := r.apis[name]
	if !ok {
		return nil, unknown("service", name, r.apis)
	}
	return transport{r, a}, nil
}

type transport struct {
	runner *Runner
	api    *api
}

var forPrograms = mask.Options{KnownOnly: true}

// RoundTrip is one call, which lasts until the response's body has been read or closed.
func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	var (
		resp *http.Response
		err  error
	)
	reader, writer := io.Pipe()
	body := &maskedBody{PipeReader: reader, writer: writer, head: make(chan *http.Response), done: make(chan struct{})}
	go func() {
		defer close(body.done)
		//nolint:bodyclose // the body is the caller's
		resp, err = PrepareAndDo(req.Context(), t.runner, "http", func(ctx context.Context) (Op[*http.Response], error) {
			return t.prepare(req.WithContext(ctx), body)
		})
		body.failure = err
		writer.CloseWithError(err) // an earlier error stands
	}()
	select {
	case head := <-body.head:
		return head, nil
	case <-body.done:
	}
	if err != nil && req.Body != nil {
		req.Body.Close()
	}
	return resp, err
}

func (t transport) prepare(req *http.Request, body *maskedBody) (op Op[*http.Response], err error) {
	call := frameOf(req.Context()).call
	req.Method = cmp.Or(req.Method, http.MethodGet)
	op.Target, op.Mask = t.api.target(req.Method, req.URL), Masked[*http.Response]
	fill := func() {}
	var inspect func(io.Reader) error
	op.Run = func(context.Context, *Call) (*http.Response, error) {
		if fill(); inspect != nil {
			req.Body = inspected(req.Body, inspect)
		}
		resp, err := t.send(call, req, body)
		if err != nil && inspect != nil { // it may never have been read
			_ = req.Body.Close()
		}
		return resp, err
	}
	if t.api.isDownload(call, req) {
		op.Action = t.api.Action(flow.Read, flow.Service(t.api.name))
		op.Arguments = op.Target
		return op, nil
	}
	host, err := t.api.admit(req)
	if err == nil {
		inspect, err = t.api.checkBody(req)
	}
	if err == nil {
		fill, err = call.refillFor(t.api, req)
	}
	if err != nil {
		return op, err
	}
	if op.Refs = host.Refs(); call.caller.Gate != nil {
		err = t.describe(call, req, &op)
	}
	if err == nil && wsframe.IsHandshake(req) {
		err = t.prepareSocket(req, &op)
	}
	return op, err
}

// send returns a response that has no body. Any other it passes to body, and then fills that.
func (t transport) send(call *Call, req *http.Request, body *maskedBody) (*http.Response, error) {
	call.api, call.scope = t.api, t.api.scope
	resp, err := t.api.outgoing.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	source := &refreshing{resp.Body, func() { t.refresh(req) }, call.began}
	source.catchUp()
	call.noteStatus("status", resp.StatusCode)
	resp.Status = call.Mask(resp.Status, forPrograms)
	resp.Header = maskHeader(call, resp.Header, forPrograms)

	// The copy has trailers of its own, as net/http fills in resp's unmasked.
	masked := *resp
	masked.Trailer = http.Header{}
	if resp.StatusCode == http.StatusSwitchingProtocols {
		if !wsframe.IsHandshake(req) {
			return nil, errors.Join(errors.New("the service switched protocols unasked"), resp.Body.Close())
		}
		return nil, t.carrySocket(call, req, &masked, body)
	}
	if resp.Body == http.NoBody || req.Method == http.MethodHead {
		return &masked, nil
	}
	var stream mask.Stream
	if isRewritable(resp) && call.isCommands() {
		recording := &recording{to: body.writer}
		stream = recordedStream{t.stream(call, resp, recording), recording, call, req}
	} else {
		stream = t.stream(call, resp, body.writer)
	}
	if isRewritable(resp) {
		masked.ContentLength = -1
		masked.Header.Del("Content-Length")
	}
	masked.Body, body.trailer, body.closeSource = body, masked.Trailer, sync.OnceValue(resp.Body.Close)
	defer body.closeSource() //nolint:errcheck // it was only read
	body.head <- &masked

	if err = call.copyReply(stream, source, resp); err != nil { // first, as what is held back may be a secret that was cut off
		body.writer.CloseWithError(call.MaskError(err))
	}
	if err = cmp.Or(err, stream.Close()); err == nil {
		body.late = maskHeader(call, resp.Trailer, forPrograms)
		body.late.Del("Set-Cookie")
	}
	if call.Hid(stream.Hidden()); body.closed.Load() { // the reader had had enough
		err = nil
	}
	return nil, err
}

// refresh learns what has been stored since req began. If the store no longer opens, what it held is still masked.
func (t transport) refresh(req *http.Request) {
	_ = t.runner.Preload(context.WithoutCancel(req.Context()))
}

// maxStale is how old the sanitizer's knowledge may be when a part of a reply is masked.
// Asking the store for each part would slow a download.
const maxStale = 10 * time.Millisecond

// A refreshing reader is a reply that may stay open for hours, as an event stream does.
type refreshing struct {
	io.Reader
	refresh func()
	last    time.Time
}

func (r *refreshing) Read(p []byte) (int, error) {
	defer r.catchUp()
	return r.Reader.Read(p)
}

func (r *refreshing) catchUp() {
	if time.Since(r.last) > maxStale {
		r.refresh()
		r.last = time.Now()
	}
}

// isRewritable reports whether a marker can take a secret's place in the body.
func isRewritable(resp *http.Response) bool {
	kind, _ := contentType(resp)
	return isTextual(kind) && resp.StatusCode != http.StatusPartialContent
}

// stream returns what masks resp's body on its way to w. Whatever a client waits
// for, such as an event, is not held back.
func (t transport) stream(call *Call, resp *http.Response, w io.Writer) mask.Stream {
	kind, _ := contentType(resp)
	isEvents := kind == "text/event-stream"
	switch {
	case strings.HasPrefix(kind, "application/grpc") && !strings.Contains(kind, "-text"):
		return &framed{verbatim: newVerbatim(call.sanitizer, w)}
	case !isRewritable(resp):
		return newVerbatim(call.sanitizer, w)
	case !isEvents && !strings.HasSuffix(kind, "json") && !strings.HasSuffix(kind, "jsonl"):
		return call.sanitizer.Writer(w, forPrograms)
	}
	quoter := &found.Quoter{To: w, Events: isEvents}
	stream := quoted{call.sanitizer.Writer(quoter, forPrograms), quoter}
	switch {
	case isEvents || strings.HasSuffix(kind, "ndjson") || strings.HasSuffix(kind, "jsonl"):
		return mask.Live(stream)
	case resp.ContentLength < 0:
		return &objects{Stream: stream}
	}
	return stream
}

// A quoted stream keeps JSON valid.
type quoted struct {
	mask.Stream
	quoter *found.Quoter
}

func (q quoted) Close() error { return cmp.Or(q.Stream.Close(), q.quoter.Close()) }

// objects passes on a stream of JSON objects, such as a Kubernetes watch, at the end
// of each. No JSON string reaches over a line's end. [mask.Live] would not do for
// every reply: the network may well pause at a colon or a space in a secret.
type objects struct {
	mask.Stream
	last byte // of what came before any line ends
}

func (o *objects) Write(p []byte) (int, error) {
	n, err := o.Stream.Write(p)
	if text := bytes.TrimRight(p, "\r\n"); len(text) > 0 {
		o.last = text[len(text)-1]
	}
	if err == nil && o.last == '}' && bytes.HasSuffix(p, []byte("\n")) {
		err = o.Flush()
	}
	return n, err
}

// A maskedBody is the reader's end of a response. Reading it to its end fills in trailer.
type maskedBody struct {
	*io.PipeReader
	writer      *io.PipeWriter
	head        chan *http.Response
	closeSource func() error
	closed      atomic.Bool
	done        chan struct{}
	failure     error // the call's, once it is done
	// late is set before the pipe ends. The reader itself copies it to trailer, which it may be looking at.
	late, trailer http.Header
}

func (b *maskedBody) Read(p []byte) (int, error) {
	n, err := b.PipeReader.Read(p)
	if errors.Is(err, io.EOF) {
		maps.Copy(b.trailer, b.late)
	}
	return n, err
}

func (b *maskedBody) Close() error {
	b.closed.Store(true)
	err := errors.Join(b.PipeReader.Close(), b.closeSource())
	<-b.done
	return err
}

// maskHeader masks each value, and leaves out a header whose name holds a secret.
func maskHeader(call *Call, header http.Header, opts mask.Options) http.Header {
	masked := make(http.Header, len(header))
	for name, values := range header {
		// net/http has changed the name's letter case, so lower case is tried too.
		if names := name + "\n" + strings.ToLower(name); call.Mask(names, opts) != names {
			continue
		}
		for _, value := range values {
			masked[name] = append(masked[name], call.Mask(value, opts))
		}
	}
	return masked
}

// A hop sends one request of the call in its context, which may have been redirected.
type hop struct{}

// RoundTrip returns a response that is decompressed, but not yet masked.
func (h hop) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := h.send(req)
	if err != nil {
		return nil, err
	}
	if err := decompress(resp); err != nil {
		resp.Body.Close()
		return nil, fmt.Errorf("the service answered %d, but %w", resp.StatusCode, err)
	}
	return resp, nil
}

func (hop) send(req *http.Request) (*http.Response, error) {
	call := frameOf(req.Context()).call
	if call == nil || call.api == nil {
		return nil, errors.New("the wrapper of the transport has dropped the request's context")
	}
	if !call.api.isDownload(call, req) {
		req, err := call.noteAliases(req)
		if err != nil {
			return nil, err
		}
		return call.api.send(call, req)
	}
	out := req.Clone(req.Context())
	out.Header = http.Header{}
	for _, name := range []string{"Accept", "Range", "User-Agent"} {
		if value := req.Header.Get(name); value != "" {
			out.Header.Set(name, value)
		}
	}
	return call.api.exchange(out)
}

// isDownload reports whether req follows a redirect to one of the service's
// download hosts, with no secret that the service has echoed into the URL.
func (a *api) isDownload(call *Call, req *http.Request) bool {
	if req.Response == nil || req.Method != http.MethodGet && req.Method != http.MethodHead || !a.IsDownload(req.URL) {
		return false
	}
	if _, err := a.Admit(req.Method, req.URL); !errors.Is(err, service.ErrElsewhere) {
		return false
	}
	return !call.echoes(req.URL)
}

// echoes reports whether a redirect's URL holds a secret.
func (c *Call) echoes(location *url.URL) bool {
	_, hidden := mask.String(c.runner.sanitizer, location.String(), mask.Options{KnownOnly: true, Given: c.wasGiven})
	return len(hidden) > 0
}
