package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/internal/found"
	"github.com/tongs/tongs/internal/jsonmap"
	"github.com/tongs/tongs/internal/session"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/runner/internal/jq"
	"github.com/tongs/tongs/runner/service"
)

const maxRedirects = 10

// A CallRequest asks for one HTTP call to a service. It is sent as it stands:
// placeholders in it are plain text, but for a found or minted secret's as a whole value in the body.
type CallRequest struct {
	Service string `json:"service"`
	// Method is GET if empty.
	Method string `json:"method,omitempty"`
	// Path is relative to the service's base URL, or a whole URL on one of its
	// hosts. It may have a query, to which Query is added.
	Path    string            `json:"path"`
	Query   url.Values        `json:"query,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    string            `json:"body,omitempty"`
	// Structured tells that Body is JSON that stands for fields, not for text. Under
	// a form's content type it is sent as a form.
	Structured bool `json:"structured,omitempty"`
	// SaveTo is a file in the workspace that gets a successful response's body. It
	// cannot be a program, or a file that others obey, such as .git/config.
	SaveTo string `json:"save_to,omitempty"`
	// Select is a jq expression. Its results on the masked body are returned in the body's place.
	Select string `json:"select,omitempty"`
	// BodyFile is a file in the workspace that is sent as the body. Files maps the fields of a
	// multipart form to such files, and Body then holds its other fields. None may hold a secret.
	BodyFile string            `json:"body_file,omitempty"`
	Files    map[string]string `json:"files,omitempty"`
	// Hide is as [Script.Hide], for values that those files must not hold.
	Hide func(context.Context) (mask.Sanitizer, error) `json:"-"`
}

// A CallResult is a service's response, masked.
type CallResult struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body"`
	// Truncated tells that the response has more than Body shows.
	Truncated bool `json:"truncated"`
	// Note says where a body went that is not shown, and why a redirect was not followed.
	Note string `json:"note,omitempty"`
	// Warnings name the secrets that were too short to mask, or could not be saved.
	Warnings []string `json:"warnings,omitempty"`
}

// Call makes an HTTP call. An error status is a result, not an error. So is a
// redirect to a place that the service does not list, which is not followed.
func (r *Runner) Call(ctx context.Context, req CallRequest) (CallResult, error) {
	return PrepareAndDo(ctx, r, "api_call", func(ctx context.Context) (Op[CallResult], error) { return r.PrepareCall(ctx, req) })
}

// PrepareCall checks req. The op has its target even if req is refused. Neither it
// nor the error is masked.
func (r *Runner) PrepareCall(ctx context.Context, req CallRequest) (Op[CallResult], error) {
	return r.prepareCall(ctx, r.apis[req.Service], req)
}

func (r *Runner) prepareCall(ctx context.Context, a *api, req CallRequest) (Op[CallResult], error) {
	plan, out, err := r.planCall(ctx, a, req)
	id, _ := session.Of(ctx)
	markers := refill{caller: CallerOf(ctx), session: r.sessionOf(id), req: out, writes: plan.Action.Effect >= flow.Write}
	if err == nil {
		markers.body = bodyOf(out)()
		err = markers.plan(&plan)
	}
	return Op[CallResult]{
		Tool: "api_call", Arguments: arguments(req), Plan: plan, Mask: Masked[CallResult],
		Run: func(ctx context.Context, call *Call) (CallResult, error) {
			found.Replace(r.detector, "", req.Body, call.spare)
			if err := markers.fill(ctx, call); err != nil {
				return CallResult{}, err
			}
			return r.send(ctx, call, a, out, req)
		},
	}, err
}

// arguments spells a request for the gate.
func arguments[T any](request T) string {
	text, _ := jsonmap.Encode(request) // it is only texts and numbers
	return string(text)
}

func (r *Runner) planCall(ctx context.Context, a *api, req CallRequest) (Plan, *http.Request, error) {
	method := strings.ToUpper(cmp.Or(req.Method, http.MethodGet))
	plan := Plan{Target: req.Service + " " + method + " " + req.Path}
	if a == nil {
		return plan, nil, unknown("service", req.Service, r.apis)
	}
	u, err := a.URL(req.Path)
	if err != nil {
		return plan, nil, refuse("service %s: %w", a.name, err)
	}
	u.RawQuery = joinQuery(u.RawQuery, req.Query)
	plan.Target = a.target(method, u)
	out, err := http.NewRequest(method, "", nil)
	if err != nil {
		return plan, nil, err
	}
	out.URL = u
	for name, value := range req.Headers {
		if !isHeader(name, value) {
			return plan, nil, refuse("the header %q has a character that cannot be sent", name)
		}
		out.Header.Set(name, strings.TrimSpace(value))
	}
	host, err := a.admit(out)
	if err != nil {
		return plan, nil, err
	}
	plan.Refs = host.Refs()
	body, files, err := r.planBody(ctx, req, host, out)
	if err != nil {
		return plan, nil, err
	}
	if plan.Action = r.action(ctx, a, out, func() string { return body }); plan.Action.Effect < flow.Critical {
		plan.Action.Task = a.task(service.Request{Method: method, URL: u, Header: out.Header, Body: body})
	}
	if files != nil {
		plan.Content, plan.Action.Files = files.digest(), flow.Runs
		if plan.Action.Effect < flow.Write { // as a read is open to all
			return plan, nil, refuse("a file is sent only with a method that writes, such as POST or PUT")
		}
		plan.Action.Task += ", with files of the workspace"
	}
	return plan, out, r.planReply(req, method, &plan)
}

// planBody gives out its body, and returns as much of it as can be judged.
func (r *Runner) planBody(ctx context.Context, req CallRequest, host service.Host, out *http.Request) (body string, files *upload, err error) {
	if body = req.Body; req.BodyFile != "" || len(req.Files) > 0 {
		if files, body, err = r.planUpload(ctx, req, out); err != nil {
			return "", nil, refuse("%w", err)
		}
	}
	setContentType(out, host, body)
	if kind, _, _ := mime.ParseMediaType(out.Header.Get("Content-Type")); kind == formType && req.Structured {
		if body, err = encodeForm(body); err != nil {
			return "", nil, refuse("body: %w", err)
		}
	}
	switch {
	case body != "":
		text := body
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
		out.Body, out.ContentLength = io.NopCloser(strings.NewReader(text)), int64(len(text))
	case files != nil && files.size() > 0:
		out.Body, out.ContentLength, body = &uploadBody{upload: files}, files.size(), files.outline()
	}
	return body, files, checkOverrides(out, host, body)
}

// planReply checks what is to become of the reply.
func (r *Runner) planReply(req CallRequest, method string, plan *Plan) error {
	if req.Select != "" {
		if err := jq.Check(req.Select); err != nil {
			return refuse("select: %w", err)
		}
	}
	if req.SaveTo == "" {
		return nil
	}
	if req.Select != "" {
		return refuse("save_to saves the whole body; leave out select")
	}
	if err := r.canSave(method, req.SaveTo); err != nil {
		return refuse("save_to: %w", err)
	}
	if plan.Action.Files == flow.Runs {
		plan.Action.Files = flow.Exchanges
	} else {
		plan.Action.Files = flow.Writes
	}
	return nil
}

// setContentType names the type of a body that came without one.
func setContentType(req *http.Request, host service.Host, body string) {
	if body == "" || req.Header.Get("Content-Type") != "" {
		return
	}
	kind := "text/plain; charset=utf-8"
	if json.Valid([]byte(body)) {
		kind = "application/json"
	}
	for name, value := range host.DefaultHeaders {
		if strings.EqualFold(name, "Content-Type") {
			kind = value
		}
	}
	req.Header.Set("Content-Type", kind)
}

// send follows the redirects that it may, and masks the response.
func (r *Runner) send(ctx context.Context, call *Call, a *api, out *http.Request, req CallRequest) (CallResult, error) {
	saveTo := req.SaveTo
	call.api, call.scope = a, a.scope // a redirect may lead to another of its hosts
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	deadline := time.AfterFunc(r.limits.CallTimeout, func() {
		cancel(fmt.Errorf("no answer within %v: %w", r.limits.CallTimeout, context.DeadlineExceeded))
	})
	defer deadline.Stop()
	if u, ok := out.Body.(*uploadBody); ok {
		u.ReadCloser, u.progress = u.upload.open(), postpone{deadline, r.limits.CallTimeout}
		defer u.Close()
	}

	var notes []string
	client := http.Client{Transport: a.outgoing, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		next.Header.Del("Referer")
		if why := a.obstacle(call, next, via); why != "" {
			notes = append(notes, "the redirect was not followed, as "+why)
			return http.ErrUseLastResponse
		}
		return nil
	}}
	resp, err := client.Do(out.WithContext(ctx))
	if err != nil {
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err // the URL may be a redirect's, with a secret in it
		}
		return CallResult{}, fmt.Errorf("service %s: %w", a.name, cmp.Or(context.Cause(ctx), err))
	}
	defer resp.Body.Close()
	call.noteStatus("status", resp.StatusCode)
	if _, streamed := out.Body.(*uploadBody); streamed && resp.Request.Response == nil &&
		(resp.StatusCode == http.StatusTemporaryRedirect || resp.StatusCode == http.StatusPermanentRedirect) {
		notes = append(notes, "the redirect was not followed, as a file is sent only once; call its Location")
	}

	result := CallResult{Status: resp.StatusCode, Headers: make(map[string]string, len(resp.Header))}
	if saveTo == "" {
		err = r.show(ctx, call, resp, req.Select, &result)
	} else if why := r.whyNotSave(resp, saveTo); why != "" {
		notes, err = append(notes, why), r.show(ctx, call, resp, req.Select, &result)
	} else if err = r.save(call, resp, saveTo, deadline, &result); err == nil {
		_ = r.Preload(ctx) // as in show
		call.concealHeader(ctx, resp)
	}
	if err != nil {
		if cause := context.Cause(ctx); cause != nil { // HTTP/2 says only "context canceled"
			err = fmt.Errorf("its body broke off: %w", cause)
		}
		return CallResult{}, fmt.Errorf("service %s answered %d, but %w", a.name, resp.StatusCode, err)
	}
	for name, values := range maskHeader(call, resp.Header, mask.Options{}) {
		result.Headers[name] = values[0]
	}
	for _, warning := range call.warnings {
		result.Warnings = append(result.Warnings, call.Mask(warning, mask.Options{}))
	}
	result.Note = call.Mask(strings.Join(slices.DeleteFunc(append(notes, result.Note), func(s string) bool { return s == "" }), "; "), mask.Options{})
	return result, nil
}

// concealHeader hides what resp's headers hold by name, and joins the values of each, so
// that they are masked as they will be shown.
func (c *Call) concealHeader(ctx context.Context, resp *http.Response) {
	source := "" // but where something was created, a header's token is a session's, and not worth storing
	if resp.StatusCode == http.StatusCreated {
		source = c.api.name
	}
	for name, values := range resp.Header {
		for i, value := range values {
			values[i] = c.Conceal(ctx, source, name, value)
		}
		resp.Header[name] = []string{strings.Join(values, ", ")}
	}
}

// obstacle says why a redirect is not followed, if it is not. It quotes nothing
// from the URL, which may hold a secret.
func (a *api) obstacle(call *Call, req *http.Request, via []*http.Request) string {
	_, err := a.admit(req)
	effect := func(of *http.Request) flow.Effect { return call.runner.action(req.Context(), a, of, bodyOf(of)).Effect }
	switch {
	case len(via) > maxRedirects:
		return fmt.Sprintf("%d came before it", maxRedirects)
	// Each of a service's hosts gets only the secret that is meant for it.
	case req.URL.Host != via[len(via)-1].URL.Host && call.echoes(req.URL):
		return "it would take a secret to another host"
	case err == nil && effect(req) > effect(via[0]):
		return "its route has a greater effect than the one that was called; call it directly"
	case err == nil || a.isDownload(call, req):
		return ""
	case errors.Is(err, service.ErrRoute):
		return fmt.Sprintf("its route is not allowed; a person can change services.%s.allow", a.name)
	case errors.Is(err, service.ErrElsewhere) && a.IsDownload(req.URL):
		return "a download host gets only GET and HEAD, with no secret in the URL"
	case errors.Is(err, service.ErrElsewhere):
		return fmt.Sprintf("it leads outside the service; a person can add its origin to services.%s.downloads", a.name)
	}
	return "it leads from a download host back into the service, or overrides the method"
}

// Check tells whether a service accepts its credential, by calling its check
// route, which the service's allow list need not include. Without such a route
// the error wraps [errors.ErrUnsupported].
func (r *Runner) Check(ctx context.Context, name string) error {
	a, ok := r.apis[name]
	if !ok {
		return unknown("service", name, r.apis)
	}
	if a.Check == nil {
		return fmt.Errorf("%w: it has no check route; a person can set services.%s.check.path", errors.ErrUnsupported, name)
	}
	open := *a
	open.Allow = nil
	req := CallRequest{Service: name, Method: a.Check.Method, Path: a.Check.Path, Body: a.Check.Body}
	result, err := PrepareAndDo(ctx, r, "api_call", func(ctx context.Context) (Op[CallResult], error) {
		op, err := r.prepareCall(ctx, &open, req)
		op.Action = a.Action(flow.Read, flow.Service(name)) // whatever its method
		return op, err
	})
	switch {
	case err != nil:
		return err
	case result.Status/100 != 2:
		return fmt.Errorf("%s answered %d %s", a.Check.Path, result.Status, http.StatusText(result.Status))
	case !strings.Contains(result.Body, a.Check.Expect):
		return fmt.Errorf("%s answered without %s", a.Check.Path, a.Check.Expect)
	}
	return nil
}
