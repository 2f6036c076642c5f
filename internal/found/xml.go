package found

import (
	"bufio"
	"bytes"
	"html"
	"io"
	"strings"

	"github.com/tongs/tongs/internal/lazy"
)

// This file applies marks to XML. It does not use encoding/xml, which stops at the first fault,
// keeps no text as it was spelled, and holds an element's text whole.

const cdataStart, cdataEnd = "<![CDATA[", "]]>"

var attribute = lazy.Regexp(`([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')`)

// An xmlRewriter takes elements and attributes for keys, without their namespace.
type xmlRewriter struct {
	marks Marks
	hide  func(name, value string) string
	path  []string
	depth int
}

// copy writes document with what hide makes of each marked value.
func (x *xmlRewriter) copy(out io.Writer, document io.Reader) {
	parts := bufio.NewScanner(document)
	parts.Buffer(make([]byte, 32<<10), 2*maxToken)
	parts.Split(splitXML)
	for parts.Scan() {
		_, _ = io.WriteString(out, x.rewrite(parts.Text())) // to memory, or to nowhere
	}
}

func (x *xmlRewriter) rewrite(part string) string {
	switch {
	case part[0] != '<':
		return x.replace(x.path, part, html.UnescapeString(part))
	case strings.HasPrefix(part, cdataStart):
		return x.replace(x.path, part, strings.TrimSuffix(part[len(cdataStart):], cdataEnd))
	case strings.HasPrefix(part, "</"):
		x.leave()
	case !strings.HasPrefix(part, "<!") && !strings.HasPrefix(part, "<?"):
		return x.enter(part)
	}
	return part
}

func (x *xmlRewriter) enter(tag string) string {
	name := tag[1:]
	if end := strings.IndexAny(name, space+"/>"); end >= 0 {
		name = name[:end]
	}
	if x.depth++; x.depth <= maxPath {
		x.path = append(x.path, shortened(localName(name)))
	}
	if strings.HasSuffix(tag, "/>") {
		defer x.leave()
	}
	if !strings.Contains(tag, "=") {
		return tag
	}
	return attribute().ReplaceAllStringFunc(tag, func(pair string) string {
		name, _, _ := strings.Cut(pair, "=")
		start, end := len(name)+strings.IndexAny(pair[len(name):], `"'`)+1, len(pair)-1
		path := append(x.path, localName(strings.TrimSpace(name))) //nolint:gocritic // the element's path stays as it is
		return pair[:start] + x.replace(path, pair[start:end], html.UnescapeString(pair[start:end])) + pair[end:]
	})
}

func (x *xmlRewriter) leave() {
	x.depth = max(x.depth-1, 0)
	x.path = x.path[:min(x.depth, maxPath)]
}

func localName(name string) string { return name[strings.IndexByte(name, ':')+1:] }

// replace returns what takes the place of raw, which spells value. A mark may leave out the root element.
func (x *xmlRewriter) replace(path []string, raw, value string) string {
	if value = strings.TrimSpace(value); len(path) == 0 || value == "" || !x.marks(path, false) && !x.marks(path[1:], false) || !hasContent(value) {
		return raw
	}
	if hidden := x.hide(nameAt(path, false), value); hidden != value {
		return html.EscapeString(hidden)
	}
	return raw
}

// splitXML parts text, tags, comments and CDATA. What is too long or left open is a part as it stands.
func splitXML(data []byte, atEOF bool) (n int, part []byte, _ error) {
	if len(data) == 0 {
		return 0, nil, nil
	}
	if n = partLen(data); n <= 0 && (atEOF || len(data) >= maxToken) {
		n = len(data)
	} else if n <= 0 {
		return 0, nil, nil
	}
	return n, data[:n], nil
}

func partLen(data []byte) int {
	if data[0] != '<' {
		return bytes.IndexByte(data, '<')
	}
	for _, ends := range [][2]string{{cdataStart, cdataEnd}, {"<!--", "-->"}} {
		if bytes.HasPrefix(data, []byte(ends[0])) {
			if i := bytes.Index(data, []byte(ends[1])); i >= 0 {
				return i + len(ends[1])
			}
			return 0
		}
	}
	var quote byte
	for i, c := range data {
		switch {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '>':
			return i + 1
		}
	}
	return 0
}
