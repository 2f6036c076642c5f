package service

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/internal/canonical"
	"github.com/tongs/tongs/internal/lazy"
)

// This file is what a rule says of fields: those of a request that raise its effect, and those of a reply that are secret or public.

var (
	// condition captures the ? that leaves out the body, the name, the operator and the value.
	condition = lazy.Regexp(`\A(?:(\??)(\w[\w.@-]*)(?:(!?=)(\S+))?|` + atDefault + `)\z`)
	// plainForm matches a body that is nothing but a URL-encoded form.
	plainForm = lazy.Regexp(`\A[\w.%\[\]-]+=[!-~]*\z`)
)

// A FieldPath names fields of a JSON reply by the keys that lead to them, such as "keys/value". A list
// adds no key, and letter case does not count. In it, * stands for any text within a key and ** for
// any number of keys. With a final ~ it names the last key itself, and not its value.
type FieldPath struct {
	keys  []string
	isKey bool
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *FieldPath) UnmarshalText(text []byte) error {
	path, isKey := strings.CutSuffix(string(text), "~")
	if *p = (FieldPath{strings.Split(path, "/"), isKey}); slices.Contains(p.keys, "") {
		return errors.New(`invalid field: want keys with a slash between them, such as "value" or "keys/value"`)
	}
	return nil
}

// MarshalText implements [encoding.TextMarshaler].
func (p FieldPath) MarshalText() ([]byte, error) {
	text := []byte(strings.Join(p.keys, "/"))
	if p.isKey {
		text = append(text, '~')
	}
	return text, nil
}

// Fields are some of a reply's fields.
type Fields []FieldPath

// Has reports whether f names the value that keys lead to or, with isKey, the last of keys.
func (f Fields) Has(keys []string, isKey bool) bool {
	return slices.ContainsFunc(f, func(p FieldPath) bool { return p.isKey == isKey && match(p.keys, keys, "**", globFold) })
}

// ReplyFields returns what the rules mark in the reply to a request. A field is secret under any
// spelling of the route's path, and public only under the rule's own.
func (s Service) ReplyFields(method string, u *url.URL) (secret, public Fields) {
	method = strings.ToUpper(cmp.Or(method, http.MethodGet))
	e, _ := endpointOf(u)
	whole, _ := splitPath(u.EscapedPath())
	_, rest, found := s.find(e, whole)
	if !found {
		return nil, nil
	}
	spellings := readings(rest)
	for _, rule := range s.Routes {
		if len(rule.Secrets) > 0 && rule.mayMatch(method, spellings) {
			secret = append(secret, rule.Secrets...)
		}
		if len(rule.Public) > 0 && rule.matches(method, rest) {
			public = append(public, rule.Public...)
		}
	}
	return secret, public
}

func globFold(pattern, text string) bool {
	return glob(strings.ToLower(pattern), strings.ToLower(text))
}

// A field is a name and a value that a request sends.
type field struct{ name, value string }

func valuesOf(fields []field, name string) (values []string) {
	for _, f := range fields {
		if strings.EqualFold(f.name, name) {
			values = append(values, f.value)
		}
	}
	return values
}

// An inquiry is a request as the conditions of rules see it.
type inquiry struct {
	Evidence
	method    string
	url       *url.URL
	rest      []string // the path under its host's base
	spellings [][]string
	inHead    []field
	inBody    func() (_ []field, readable bool)
}

func newInquiry(method string, u *url.URL, rest []string, known Evidence, isGraphQL bool) *inquiry {
	if known.Body == nil {
		known.Body = func() string { return "" }
	}
	return &inquiry{known, method, u, rest, readings(rest), headFields(u, known.Header), sync.OnceValues(func() ([]field, bool) {
		fields, ok := bodyFields(method, known.Body())
		if ok && isGraphQL {
			return mutationFields(fields, known.Body())
		}
		return fields, ok
	})}
}

// mayMeet reports whether the request may meet one of r's conditions, as one whose body cannot be read does.
func (q *inquiry) mayMeet(r Rule) bool {
	return len(r.When) == 0 || slices.ContainsFunc(r.When, func(text string) bool {
		parts := condition().FindStringSubmatch(text)
		if parts == nil {
			return true
		}
		headOnly, name, operator, value := parts[1] != "", parts[2], parts[3], parts[4]
		if text == atDefault || operator == "=" && value == atDefault {
			return q.mayGoToDefault(r.Match, name)
		}
		meets := func(f field) bool {
			return strings.EqualFold(f.name, name) && !slices.Contains(r.Except, f.value) &&
				(operator == "" || operator == "=" && hasLine(f.value, value) || operator == "!=" && !globFold(value, f.value))
		}
		if met := slices.ContainsFunc(q.inHead, meets); met || headOnly {
			return met
		}
		fields, ok := q.inBody()
		return !ok || slices.ContainsFunc(fields, meets)
	})
}

// hasLine reports whether a text or one of its lines fits a pattern, as a command may stand among prose.
func hasLine(text, pattern string) bool {
	for line := range strings.Lines(strings.ReplaceAll(text, "\r", "")) {
		if globFold(pattern, strings.TrimSpace(line)) {
			return true
		}
	}
	return globFold(pattern, text)
}

// bodyFields reads a body both as JSON and as a form, as a server may take it for either.
func bodyFields(method, body string) (fields []field, ok bool) {
	fields = formFields(body)
	var document any
	if _, err := canonical.JSON([]byte(body)); err == nil && json.Unmarshal([]byte(body), &document) == nil {
		return jsonFields(fields, "", document), true
	}
	return fields, plainForm().MatchString(body) || body == "" && (method == http.MethodGet || method == http.MethodHead)
}

// jsonFields appends the members at every depth. An item of a list stands under the list's name.
func jsonFields(fields []field, name string, value any) []field {
	switch value := value.(type) {
	case map[string]any:
		fields = append(fields, field{name: name})
		for key, member := range value {
			fields = jsonFields(fields, key, member)
		}
	case []any:
		fields = append(fields, field{name: name})
		for _, item := range value {
			fields = jsonFields(fields, name, item)
		}
	default:
		fields = append(fields, field{name, fmt.Sprint(value)})
	}
	return fields
}

// formFields gives the value of a[b]=c under both names.
func formFields(form string) (fields []field) {
	for pair := range strings.FieldsFuncSeq(form, func(c rune) bool { return c == '&' || c == ';' }) {
		names, value, _ := strings.Cut(unescapeForm(pair), "=")
		for name := range strings.FieldsFuncSeq(names, func(c rune) bool { return c == '[' || c == ']' }) {
			fields = append(fields, field{strings.TrimSpace(name), strings.TrimSpace(value)})
		}
	}
	return fields
}

func (r Rule) validateFields() error {
	switch {
	case slices.ContainsFunc(r.When, func(text string) bool { return !condition().MatchString(text) }):
		return errors.New(`when: want conditions such as "password", "force!=false", "action=delete*" or "?acl"`)
	case len(r.Except) > 0 && len(r.When) == 0:
		return errors.New("except needs when")
	case len(r.When) > 0 && (r.Effect < flow.Write || r.Trusted || len(r.Accepts)+len(r.Cleared)+len(r.Secrets)+len(r.Public) > 0):
		return errors.New(`a rule with when can only raise the effect: give it effect = "write" or "critical", and move its other keys to a rule of their own`)
	}
	return nil
}
