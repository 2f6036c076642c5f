package webfetch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"
)

const (
	// maxBody counts bytes after decompression.
	maxBody = 8 << 20
	// The converter's work grows with a page's length times its depth, so both are bounded.
	maxConverted = 1 << 20
	maxDepth     = 32
)

// readable returns a body as UTF-8, and as Markdown if it is HTML.
func readable(resp *http.Response) (text string, cut bool, _ error) {
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxBody+1))
	switch {
	case err != nil || len(body) == 0:
		return "", false, err
	case len(body) > maxBody:
		return "", false, fmt.Errorf("the page is larger than the limit of %d MiB", maxBody>>20)
	case resp.Header.Get("Content-Encoding") != "" && resp.Header.Get("Content-Encoding") != "identity":
		return "", false, errors.New("the page is compressed in a way that was not asked for")
	}
	contentType := resp.Header.Get("Content-Type")
	kind, _, _ := mime.ParseMediaType(cmp.Or(contentType, http.DetectContentType(body)))
	isHTML := kind == "text/html" || kind == "application/xhtml+xml"
	// A guess goes by the first 1,024 bytes only, so it yields to a body that is all UTF-8.
	if encoding, _, certain := charset.DetermineEncoding(body, contentType); certain || !utf8.Valid(body) {
		if body, err = encoding.NewDecoder().Bytes(body); err != nil {
			return "", false, err
		}
	}
	if bytes.IndexByte(body, 0) >= 0 || kind == "application/pdf" {
		return "", false, fmt.Errorf("the page is not text, but %.100q", kind)
	}
	if text = strings.ToValidUTF8(strings.TrimPrefix(string(body), "\uFEFF"), "\uFFFD"); isHTML {
		return markdown(text, resp.Request.URL)
	}
	return text, false, nil
}

func markdown(page string, at *url.URL) (text string, cut bool, _ error) {
	doc, err := html.Parse(strings.NewReader(page))
	if err != nil {
		return "", false, err
	}
	p := pruner{at: at, room: maxConverted}
	p.prune(doc, 0)
	// Escapes would respell what the sanitizer looks for, and no renderer reads this.
	out, err := converter.NewConverter(
		converter.WithEscapeMode(converter.EscapeModeDisabled),
		converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin()),
	).ConvertNode(doc)
	return string(out), p.cut, err
}

var (
	unread = strings.Fields("head script style template noscript iframe svg nav button select")
	// nesting are the elements that indent what is in them.
	nesting = strings.Fields("blockquote ul ol li")
)

// A pruner leaves of a page what is worth reading, within the bounds. It cuts between
// nodes, and so never through a secret.
type pruner struct {
	at   *url.URL
	room int
	cut  bool
}

func (p *pruner) prune(parent *html.Node, depth int) {
	for _, n := range slices.Collect(parent.ChildNodes()) {
		switch {
		case n.Type == html.CommentNode || n.Type == html.ElementNode && slices.Contains(unread, n.Data):
			parent.RemoveChild(n)
		case p.room < 0:
			parent.RemoveChild(n)
			p.cut = true
		case n.Type != html.ElementNode:
			p.room -= len(n.Data) * (1 + depth/4)
		default:
			p.element(n, depth)
		}
	}
}

func (p *pruner) element(n *html.Node, depth int) {
	if slices.Contains(nesting, n.Data) {
		if depth++; depth > maxDepth {
			n.Data = "div"
		}
	}
	for i, attr := range n.Attr {
		if attr.Key == "href" || attr.Key == "src" {
			n.Attr[i].Val = p.link(attr.Val)
		}
	}
	p.room -= len(n.Data)
	p.prune(n, depth)
	// A row stays on its line. The library's tables can grow without bound, by spans and padding.
	switch n.Data {
	case "td", "th":
		n.AppendChild(&html.Node{Type: html.TextNode, Data: " | "})
	case "tr":
		n.Data = "div"
	}
}

// link makes an address absolute, or drops one that cannot be fetched.
func (p *pruner) link(address string) string {
	u, err := p.at.Parse(strings.TrimSpace(address))
	if err != nil || defaultPorts[u.Scheme] == "" || strings.HasPrefix(address, "#") {
		return ""
	}
	address = u.String()
	p.room -= len(address)
	return address
}
