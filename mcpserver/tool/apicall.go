package tool

import (
	"context"
	"fmt"
	"net/url"

	"github.com/tongs/tongs/runner"
)

type apiCallArgs struct {
	Service string             `json:"service" jsonschema:"a name from the services tool"`
	Path    string             `json:"path" jsonschema:"a path under the service's base URL, or a whole URL of the service, such as a Link header's"`
	Method  string             `json:"method,omitempty" jsonschema:"GET by default"`
	Query   map[string]scalars `json:"query,omitempty" jsonschema:"query parameters; an array repeats one"`
	Headers map[string]scalar  `json:"headers,omitempty" jsonschema:"further headers; never a credential"`
	Body    payload            `json:"body,omitzero" jsonschema:"text, or an object that is sent as JSON, or as a form if Content-Type says so"`
	SaveTo  string             `json:"save_to,omitempty" jsonschema:"a file in the workspace to write the body to; needed for binary or large bodies"`
}

func (a apiCallArgs) request() runner.CallRequest {
	query := url.Values{}
	for name, values := range a.Query {
		for _, value := range values {
			query.Add(name, string(value))
		}
	}
	return runner.CallRequest{
		Service: a.Service, Method: a.Method, Path: a.Path, Query: query,
		Headers: stringMap(a.Headers), Body: string(a.Body.text), Structured: a.Body.structured, SaveTo: a.SaveTo,
	}
}

func (v *version) apiCall() Tool {
	const about = "Call an HTTP API. Tongs adds the service's credential and hides secrets in the response. " +
		"An error status is a normal result."
	hints := &Annotations{Title: "Call an API", DestructiveHint: new(true), OpenWorldHint: new(true)}
	return newTool("api_call", about, hints, func(ctx context.Context, args apiCallArgs) (runner.Op[runner.CallResult], error) {
		op, err := v.Runner.PrepareCall(args.request())
		if err == nil && mustNotBeBlocked(ctx, v.Firewall, args.SaveTo) != nil {
			err = fmt.Errorf("save_to: the firewall blocks %q, so it may hold the only copy of a secret; choose another name", args.SaveTo)
		}
		return op, err
	})
}
