package mcpserver

import (
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver/internal/webfetch"
)

// Web adjusts web_fetch. With the zero Web, it reaches only public addresses.
type Web struct {
	// Docs, unless nil, replaces the built-in list of documentation hosts: those that
	// may be fetched from after the workspace was read, as no attacker sees their logs.
	Docs []string `toml:"docs"`
	// AllowPrivate lists exact origins, such as http://127.0.0.1:8080, whose address need not be public.
	AllowPrivate []string `toml:"allow_private"`
}

// Validate reports an entry that is not a host, or not an origin.
func (w Web) Validate() error {
	_, err := webfetch.New(w.Docs, w.AllowPrivate)
	return err
}

type webFetchArgs struct {
	URL string `json:"url" jsonschema:"starts with https:// or http://"`
}

type webFetchResult struct {
	URL       string `json:"url"`
	Status    int    `json:"status"`
	Content   string `json:"content"`
	Truncated bool   `json:"truncated"`
	Redirect  string `json:"redirect,omitempty" jsonschema:"where the page has moved to; fetch that next"`

	hidden int
}

func (s *Server) webFetchTool(cfg *Config) Tool[webFetchArgs, webFetchResult] {
	var client *webfetch.Client
	var target webfetch.Target
	return Tool[webFetchArgs, webFetchResult]{
		Name: "web_fetch",
		Description: "Read a public web page as text, with no credential. If the result has a redirect, the page is " +
			"on another host: fetch that URL. An HTTP error status is a normal result.",
		Annotations: &mcp.ToolAnnotations{Title: "Read a web page", ReadOnlyHint: true, OpenWorldHint: new(true)},
		Plan: func(_ context.Context, args webFetchArgs) (_ Plan, err error) {
			if client, err = webfetch.New(cfg.Web.Docs, cfg.Web.AllowPrivate); err != nil {
				return Plan{}, fmt.Errorf("web: %w", err)
			}
			if target, err = client.Check(args.URL); err != nil {
				return Plan{Target: args.URL}, err
			}
			host := flow.Tags{flow.Web(target.Host())}
			action := flow.Action{Effect: flow.Read, Destination: host, Accepts: flow.Tags{flow.All}, Produces: flow.Label{Sources: host}}
			if client.IsDocs(target) {
				action.Cleared = flow.Tags{flow.Workspace}
			}
			return Plan{Target: target.String(), Action: action}, nil
		},
		Run: func(ctx context.Context, _ webFetchArgs) (webFetchResult, error) {
			page, err := client.Fetch(ctx, target)
			return s.present(page, cfg.maxOutput()), err
		},
		redactions: func(result webFetchResult) int { return result.hidden },
	}
}

// present masks a page first, and cuts it after.
func (s *Server) present(page webfetch.Page, limit int) webFetchResult {
	text, report := mask.String(s.sanitizer, page.Text, mask.Options{})
	result := webFetchResult{
		URL: page.URL, Status: page.Status, Redirect: page.Redirect,
		Content: strings.ToValidUTF8(text[:min(limit, len(text))], ""), Truncated: page.Cut || len(text) > limit,
	}
	for _, n := range report {
		result.hidden += n
	}
	return result
}
