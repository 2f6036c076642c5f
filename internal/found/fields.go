package found

import (
	"encoding/json"
	"slices"
	"strings"
)

// A Field is a string in a JSON document, and the path of names that it stands under. In a pair
// such as {"name": "A", "value": "…"}, the value stands under A. A key stands under none.
type Field struct{ Name, Text string }

// Fields lists the keys and strings of a document.
func Fields(document string) (fields []Field, isJSON bool) {
	if document = strings.TrimPrefix(document, BOM); !json.Valid([]byte(document)) {
		return nil, false
	}
	for _, t := range tokens(document) {
		if document[t.start] == '"' {
			fields = append(fields, Field{t.field(), t.text(document)})
		}
	}
	return fields, true
}

// Changed calls note for each field of a document that masking has changed.
func Changed(masked, actual string, note func(name, masked, actual string)) (isJSON bool) {
	masked, actual = strings.TrimPrefix(masked, BOM), strings.TrimPrefix(actual, BOM)
	if !json.Valid([]byte(actual)) {
		return false
	}
	for _, c := range changes(masked, actual) {
		value := "" // of a number, which cannot be put back as a string
		if actual[c.was.start] == '"' {
			value = c.was.text(actual)
		}
		if shown := c.now.text(masked); strings.Contains(shown, markerStart) {
			note(c.was.field(), shown, value)
		}
	}
	return true
}

type change struct{ now, was token }

// changes pairs the tokens that differ. There are none if anything between tokens does.
func changes(now, was string) (all []change) {
	shift, same := 0, commonPrefix(now, was) // was is as now up to same, but for the changes so far
	for t := range eachToken(was) {
		start := t.start + shift
		switch {
		case t.end < same:
			continue
		case t.start > same || start >= len(now):
			return nil
		}
		end := start + tokenLen(now[start:])
		all = append(all, change{token{start: start, end: end}, t})
		shift, same = end-t.end, t.end+commonPrefix(now[end:], was[t.end:])
	}
	if same < len(was) || len(was)+shift < len(now) {
		return nil
	}
	return all
}

func commonPrefix(a, b string) (n int) {
	for _, step := range []int{256, 1} {
		for n+step <= min(len(a), len(b)) && a[n:n+step] == b[n:n+step] {
			n += step
		}
	}
	return n
}

// maxDepth bounds the work of naming a field. What lies deeper has no name of its own, as a key has none.
const maxDepth = 64

func (t token) field() string {
	const none = "\x00"
	var parts []string
	for key, in := t.key, t.in; in.parent != nil; key, in = in.key, in.parent {
		if t.isKey || len(parts) == maxDepth {
			return none
		}
		if strings.EqualFold(key, "value") {
			parts = append(parts, strings.Join(append([]string{""}, slices.Sorted(slices.Values(in.pair))...), "/=")+"/value")
		} else {
			parts = append(parts, "/"+key)
		}
	}
	slices.Reverse(parts)
	return strings.Join(parts, "")
}
