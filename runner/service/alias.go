package service

import (
	"encoding/json"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/lexer"
)

// An Alias is the key under which a GraphQL request has asked for a field. The zero Alias
// stands for those of a document that cannot be read: any key may then be any field.
type Alias struct{ Key, Field string }

// IsGraphQL reports whether u is the service's GraphQL endpoint, or is named like one.
func (s Service) IsGraphQL(u *url.URL) bool {
	whole, _ := splitPath(u.EscapedPath())
	return s.GraphQL != nil && s.GraphQL.serves(whole) || strings.Contains(strings.ToLower(path.Base(u.Path)), "graphql")
}

// Aliases returns those of a request, whose document may be in its query, in a form, in JSON
// or a batch of that, or be the body itself.
func (s Service) Aliases(u *url.URL, body string) (aliases []Alias) {
	documents, complete := documentsIn(u, body)
	for _, document := range documents {
		found, ok := aliasesIn(document)
		aliases, complete = append(aliases, found...), complete && ok
	}
	if !complete && s.IsGraphQL(u) {
		return []Alias{{}}
	}
	return aliases
}

// documentsIn is not complete if an operation has no document, as a stored one has none.
func documentsIn(u *url.URL, body string) (documents []string, complete bool) {
	for _, f := range slices.Concat(formFields(u.RawQuery), formFields(body)) {
		if f.name == "query" {
			documents = append(documents, f.value)
		}
	}
	var batch []struct {
		Query queries `json:"query"`
	}
	if json.Unmarshal([]byte(body), &batch) != nil && json.Unmarshal([]byte("["+body+"]"), &batch) != nil {
		if !plainForm().MatchString(body) {
			documents = append(documents, body)
		}
		return documents, documents != nil
	}
	complete = len(batch) > 0 || documents != nil
	for _, operation := range batch {
		documents, complete = append(documents, operation.Query...), complete && operation.Query != nil
	}
	return documents, complete
}

// queries are all that an operation has under one key, as servers differ in which they take.
type queries []string

func (q *queries) UnmarshalJSON(data []byte) error {
	var document string
	if json.Unmarshal(data, &document) == nil && document != "" {
		*q = append(*q, document)
	}
	return nil
}

// aliasesIn needs no parser: outside all parentheses, only an alias has a colon.
func aliasesIn(document string) (aliases []Alias, ok bool) {
	if !strings.Contains(document, "{") { // such as another API's search
		return nil, false
	}
	tokens := lexer.New(&ast.Source{Input: document})
	var before, last lexer.Token
	for depth := 0; ; {
		token, err := tokens.ReadToken()
		switch {
		case err != nil || token.Kind == lexer.EOF:
			return aliases, err == nil
		case depth == 0 && (token.Kind == lexer.String || token.Kind == lexer.BlockString): // JSON that only some servers take
			return aliases, false
		case token.Kind == lexer.Comment:
			continue
		case token.Kind == lexer.ParenL:
			depth++
		case token.Kind == lexer.ParenR:
			depth--
		case token.Kind == lexer.Name && last.Kind == lexer.Colon && depth == 0:
			aliases = append(aliases, Alias{before.Value, token.Value})
		}
		before, last = last, token
	}
}

// Under is [Fields.Has] for a reply in which a key may be an alias.
func (f Fields) Under(aliases []Alias) func(keys []string, isKey bool) bool {
	if len(aliases) == 0 {
		return f.Has
	}
	renamed := map[[2]string]bool{} // a key of a path, and an alias for a field that it matches
	for _, p := range f {
		for _, pattern := range p.keys {
			for _, a := range aliases {
				if globFold(pattern, a.Field) {
					renamed[[2]string{pattern, a.Key}] = true
				}
			}
		}
	}
	unknown := slices.Contains(aliases, Alias{})
	fits := func(pattern, key string) bool {
		return unknown || renamed[[2]string{pattern, key}] || globFold(pattern, key)
	}
	return func(keys []string, isKey bool) bool {
		return slices.ContainsFunc(f, func(p FieldPath) bool { return p.isKey == isKey && match(p.keys, keys, "**", fits) })
	}
}
