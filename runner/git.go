package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/runner/internal/gitwire"
	"github.com/tongs/tongs/runner/service"
)

// describeGit tells the gate of a request in git's protocol, if req is one. It leaves
// req with a body that reads from its start.
func (t transport) describeGit(call *Call, req *http.Request, op *Op[*http.Response]) bool {
	kind := path.Base(req.URL.EscapedPath())
	if req.Method != http.MethodPost || req.Body == nil || req.URL.RawQuery != "" || kind != gitwire.UploadPack && kind != gitwire.ReceivePack ||
		req.Header.Get("Content-Type") != "application/x-"+kind+"-request" {
		return false
	}
	var read bytes.Buffer
	body := io.TeeReader(io.LimitReader(req.Body, maxChecked), &read)
	defer func() { req.Body = readCloser{io.MultiReader(&read, req.Body), req.Body} }()
	judge := func(effect flow.Effect) {
		p := t.api.ClassifyGit(req.URL, effect)
		op.Action = p.Action(p.Effect, flow.Service(t.api.name))
	}
	if kind == gitwire.UploadPack {
		start, _ := io.ReadAll(io.LimitReader(body, 16)) // sending it reports an error
		judge(flow.Read)
		op.Arguments = op.Target
		return gitwire.IsFetch(string(start))
	}

	push, err := gitwire.ReadPush(body)
	if err != nil || req.Header.Get("Content-Encoding") != "" {
		return false
	}
	if op.Arguments = op.Target; len(push.Updates) == 0 { // git's probe before a large pack
		judge(flow.Read)
		return true
	}
	head, err := t.defaultBranch(call.ungated(req.Context()), req)
	text, critical := push.Describe(head)
	if err != nil {
		text += " (the server does not say which branch is the default)"
	}
	if judge(flow.Write); critical || err != nil {
		judge(flow.Critical)
	}
	op.Target += ": " + text
	op.Arguments = op.Target + "\n\n"
	header := http.Header{"Option": push.Options}
	for _, u := range push.Updates { // the ids stand for all that is pushed
		op.Arguments += fmt.Sprintf("%s %s..%s ", u.Ref, u.Old, u.New)
		header.Add("Ref", u.Ref)
	}
	op.Action.Task = t.api.task(service.Request{Method: req.Method, URL: req.URL, Header: header})
	return true
}

// defaultBranch asks the repository that push goes to, as only a fetch is told.
func (t transport) defaultBranch(ctx context.Context, push *http.Request) (string, error) {
	refs := strings.TrimSuffix(push.URL.String(), gitwire.ReceivePack) + "info/refs?service=" + gitwire.UploadPack
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, refs, nil)
	if err != nil {
		return "", err
	}
	req.Header.Set("User-Agent", push.UserAgent()) // some servers answer only git
	resp, err := t.RoundTrip(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("status %d", resp.StatusCode)
	}
	return gitwire.DefaultBranch(resp.Body)
}

// defaultBranchAt asks a forge's REST API, unjudged, as the agent is not shown the answer. It returns "" if that fails.
func (t transport) defaultBranchAt(ctx context.Context, repository *url.URL) string {
	caller := CallerOf(ctx)
	ctx = WithCaller(ctx, Caller{Session: caller.Session, Client: caller.Client})
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, repository.String(), nil)
	if err != nil {
		return ""
	}
	resp, err := (&http.Client{Transport: t, Timeout: t.runner.limits.CallTimeout}).Do(req)
	if err != nil {
		return ""
	}
	defer resp.Body.Close()
	var about struct {
		DefaultBranch string `json:"default_branch"`
	}
	if resp.StatusCode != http.StatusOK || json.NewDecoder(io.LimitReader(resp.Body, maxChecked)).Decode(&about) != nil {
		return ""
	}
	return about.DefaultBranch
}
