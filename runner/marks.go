package runner

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"golang.org/x/text/transform"

	"github.com/tongs/tongs/internal/found"
	"github.com/tongs/tongs/runner/service"
)

// maxQuery bounds a body that is read for its aliases.
const maxQuery = 1 << 20

// noteAliases reads the aliases of a request whose route has marks. It returns the request to send in its place.
func (c *Call) noteAliases(req *http.Request) (*http.Request, error) {
	if secret, public := c.api.ReplyFields(req.Method, req.URL); secret == nil && public == nil {
		return req, nil
	}
	var body []byte
	if req.Body != nil && req.Body != http.NoBody {
		// Anywhere else, a stream may wait for the reply.
		if !c.api.IsGraphQL(req.URL) && (req.Method == http.MethodPut || req.ContentLength <= 0 || req.ContentLength > maxQuery) {
			return req, nil
		}
		var err error
		if body, err = io.ReadAll(io.LimitReader(req.Body, maxQuery)); err != nil {
			return nil, errors.Join(err, req.Body.Close())
		}
		req = req.WithContext(req.Context())
		req.Body = readCloser{io.MultiReader(bytes.NewReader(body), req.Body), req.Body}
	}
	aliases := c.api.Aliases(req.URL, string(body))
	if len(body) == maxQuery && c.api.IsGraphQL(req.URL) {
		aliases = []service.Alias{{}}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.aliases = append(c.aliases, aliases...)
	return req, nil
}

// marksOf returns the fields that the service marks as secret, on any route that led to resp,
// and those that it marks as public on the last one. Either is nil if there are none.
func (c *Call) marksOf(resp *http.Response) (secret, public found.Marks) {
	c.mu.Lock()
	aliases := c.aliases
	c.mu.Unlock()
	var all service.Fields
	for at := resp; at != nil && at.Request != nil; at = at.Request.Response {
		hidden, shown := c.api.ReplyFields(at.Request.Method, at.Request.URL)
		if all = append(all, hidden...); at == resp && shown != nil && aliases == nil { // a secret could take a public name
			public = shown.Has
		}
	}
	if all != nil {
		secret = all.Under(aliases)
	}
	return secret, public
}

// replaceMarked applies hide to resp's secret fields. Its public ones are from now on not found in this session.
func (c *Call) replaceMarked(resp *http.Response, body string, hide func(name, value string) string) string {
	secret, public := c.marksOf(resp)
	if secret != nil {
		body = found.ReplaceMarked(body, secret, hide)
	}
	if public != nil {
		found.ReplaceMarked(body, public, c.spare)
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
