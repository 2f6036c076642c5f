package runner

import (
	"io"
	"net/http"

	"golang.org/x/text/transform"

	"github.com/tongs/tongs/internal/found"
	"github.com/tongs/tongs/runner/service"
)

// marksOf returns the fields that the service marks as secret, on any route that led to resp,
// and those that it marks as public on the last one. Either is nil if there are none.
func (c *Call) marksOf(resp *http.Response) (secret, public found.Marks) {
	var all service.Fields
	for at := resp; at != nil && at.Request != nil; at = at.Request.Response {
		hidden, shown := c.api.ReplyFields(at.Request.Method, at.Request.URL)
		if all = append(all, hidden...); at == resp && shown != nil {
			public = shown.Has
		}
	}
	if all != nil {
		secret = all.Has
	}
	return secret, public
}

// replaceMarked applies hide to resp's secret fields. Its public ones are from now on not found in this session.
func (c *Call) replaceMarked(resp *http.Response, body string, hide func(name, value string) string) string {
	secret, public := c.marksOf(resp)
	if secret != nil {
		body = found.ReplaceFields(body, secret, hide)
	}
	if public != nil {
		found.ReplaceFields(body, public, c.spare)
	}
	return body
}

// copyReply copies resp's body unchanged. If it goes to a command whose output a model
// reads, the session learns each secret field before the command can print it.
func (c *Call) copyReply(to io.Writer, body io.Reader, resp *http.Response) error {
	var secret found.Marks
	if c.isCommands() && !c.parent.byPerson {
		secret, _ = c.marksOf(resp)
	}
	return copyInspected(to, body, func(body io.Reader) error {
		if secret == nil {
			return nil
		}
		if _, decoder := contentType(resp); decoder != nil {
			body = transform.NewReader(body, decoder)
		}
		// Nothing is stored, as the value would then be hidden from the command too.
		found.WatchMarked(body, secret, c.parent.hider(resp.Request.Context(), ""))
		return nil
	})
}
