package tomledit

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// Append returns doc with body, a struct or a map, at its end as the named table.
// Tables inside body are written inline. The error wraps [ErrExists] if the name
// is taken.
func Append[T any](doc []byte, table []string, body T) ([]byte, error) {
	name, err := header(table)
	if err != nil {
		return nil, err
	}
	root, err := decode(doc)
	if err != nil {
		return nil, err
	}
	if lookup(root, table) != nil {
		return nil, fmt.Errorf("%s %w", name, ErrExists)
	}
	out, err := appendSection(doc, name, body)
	if err != nil {
		return nil, err
	}
	if !differOnlyIn(table, out, doc) {
		return nil, fmt.Errorf("cannot add %s at the end, as when its parent is written in braces: edit the file by hand", name)
	}
	return out, nil
}

func appendSection[T any](doc []byte, name string, body T) ([]byte, error) {
	section := bytes.NewBufferString(name + "\n")
	if err := toml.NewEncoder(section).SetTablesInline(true).Encode(body); err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", name, err)
	}
	preferDoubleQuotes(section.Bytes())

	newline := lineEnding(doc)
	out := slices.Clone(doc)
	if len(out) > 0 && !bytes.HasSuffix(out, []byte("\n")) {
		out = append(out, newline...)
	}
	if len(out) > 0 && !isBlank(out[lineStart(out, len(out)-1):]) {
		out = append(out, newline...)
	}
	return append(out, bytes.ReplaceAll(section.Bytes(), []byte("\n"), newline)...), nil
}

// lineEnding returns what ends doc's first line.
func lineEnding(doc []byte) []byte {
	if bytes.HasSuffix(doc[:lineEnd(doc, 0)], []byte("\r\n")) {
		return []byte("\r\n")
	}
	return []byte("\n")
}

// preferDoubleQuotes respells the encoder's 'strings' as the documentation writes
// them, wherever that needs no escape.
func preferDoubleQuotes(section []byte) {
	var p unstable.Parser
	var visit func(*unstable.Node)
	visit = func(n *unstable.Node) {
		if n.Kind == unstable.String || n.Kind == unstable.Key {
			raw := section[n.Raw.Offset:][:n.Raw.Length]
			if raw[0] == '\'' && len(raw) == len(n.Data)+2 && !bytes.ContainsAny(raw, `"\`) {
				raw[0], raw[len(raw)-1] = '"', '"'
			}
		}
		for children := n.Children(); children.Next(); {
			visit(children.Node())
		}
	}
	for p.Reset(section); p.NextExpression(); {
		visit(p.Expression())
	}
}

// AppendItem returns doc with body at its end, as one more table of the named array.
func AppendItem[T any](doc []byte, array []string, body T) ([]byte, error) {
	name, err := header(array)
	if err != nil {
		return nil, err
	}
	out, err := appendSection(doc, "["+name+"]", body)
	if err != nil {
		return nil, err
	}
	if _, err := decode(out); err != nil {
		return nil, fmt.Errorf("cannot add to %s at the end, as when it is written in brackets: edit the file by hand", name)
	}
	return out, nil
}
