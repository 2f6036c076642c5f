package service

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/internal/canonical"
	"github.com/tongs/tongs/internal/lazy"
	"github.com/tongs/tongs/internal/party"
)

// GraphQL names an endpoint whose effect depends on the document that is posted.
type GraphQL struct {
	// Path is the endpoint's whole path, with the base path.
	Path string `toml:"path"`
	// Critical names the mutations that are. In a name, * stands for any text.
	Critical []string `toml:"critical,omitempty"`
}

// maxTokens bounds the work of parsing a document, and how deep it can nest.
const maxTokens = 50_000

func (g GraphQL) serves(path []string) bool {
	return Route{method: "*", segments: strings.Split(g.Path, "/")}.resembles("", readings(path))
}

// effect takes any document with the word mutation for a write, so that a read does not depend on
// how a server parses. What cannot be read in one way only counts as the worst.
func (g GraphQL) effect(method string, u *url.URL, body string) flow.Effect {
	worst := flow.Write
	if len(g.Critical) > 0 {
		worst = flow.Critical
	}
	document, ok := documentOf(body)
	if ok = ok && method == http.MethodPost && u.RawQuery == ""; method == http.MethodGet || method == http.MethodHead {
		document, ok = unescapeForm(u.RawQuery), body == "" && (u.RawQuery == "" || u.Query().Has("query"))
	}
	switch {
	case !ok || u.EscapedPath() != g.Path:
		return worst
	case !strings.Contains(document, "mutation"):
		return flow.Read
	}
	parsed, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: document}, maxTokens)
	if err != nil || slices.ContainsFunc(topFields(parsed, ast.Mutation), g.isCritical) {
		return worst
	}
	return flow.Write
}

func (g GraphQL) isCritical(mutation *ast.Field) bool {
	return slices.ContainsFunc(g.Critical, func(pattern string) bool { return glob(pattern, mutation.Name) })
}

// topFields returns those of a document's operations of one kind, also those in fragments.
func topFields(document *ast.QueryDocument, kind ast.Operation) (fields []*ast.Field) {
	fragments := map[string]ast.SelectionSet{}
	for _, f := range document.Fragments {
		fragments[f.Name] = append(fragments[f.Name], f.SelectionSet...)
	}
	var top ast.SelectionSet
	for _, operation := range document.Operations {
		if operation.Operation == kind {
			top = append(top, operation.SelectionSet...)
		}
	}
	for i := 0; i < len(top); i++ {
		switch selection := top[i].(type) {
		case *ast.Field:
			fields = append(fields, selection)
		case *ast.InlineFragment:
			top = append(top, selection.SelectionSet...)
		case *ast.FragmentSpread:
			top = append(top, fragments[selection.Name]...)
			delete(fragments, selection.Name) // it may spread itself
		}
	}
	return fields
}

// An operation is a request's document, and the values of its variables.
type operation struct {
	*ast.QueryDocument
	variables map[string]any
}

func operationOf(body string) (o operation, ok bool) {
	document, ok := documentOf(body)
	var fields struct {
		Variables map[string]any `json:"variables"`
	}
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.UseNumber()
	parsed, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: document}, maxTokens)
	if !ok || err != nil || decoder.Decode(&fields) != nil || len(parsed.Operations) != 1 {
		return o, false
	}
	o = operation{parsed, map[string]any{}}
	for _, v := range parsed.Operations[0].VariableDefinitions {
		o.variables[v.Variable], _ = v.DefaultValue.Value(nil) // a server refuses what fails here
	}
	maps.Copy(o.variables, fields.Variables)
	return o, true
}

// addOperation looks at the arguments of a document's mutations, and returns their names.
func addOperation(parties *party.Set, body string) (mutations []string, ok bool) {
	o, ok := operationOf(body)
	if !ok {
		parties.Add("query", body)
		return nil, false
	}
	for _, field := range topFields(o.QueryDocument, ast.Mutation) {
		mutations = append(mutations, field.Name)
	}
	_ = o.eachArgument(parties.Add) // a server refuses what fails here
	return slices.Compact(slices.Sorted(slices.Values(mutations))), true
}

// mutationFields appends the arguments of a document with a mutation, whether they stand in it or in variables.
func mutationFields(fields []field, body string) (_ []field, ok bool) {
	if document, _ := documentOf(body); !strings.Contains(document, "mutation") {
		return fields, true
	}
	o, ok := operationOf(body)
	ok = ok && o.eachArgument(func(name string, value any) { fields = jsonFields(fields, name, value) }) == nil
	return fields, ok
}

func (o operation) eachArgument(visit func(name string, value any)) (failed error) {
	open := slices.Clone(o.Operations[0].SelectionSet)
	for _, f := range o.Fragments {
		open = append(open, f.SelectionSet...)
	}
	for i := 0; i < len(open); i++ { // a nested field may act too
		switch selection := open[i].(type) {
		case *ast.InlineFragment:
			open = append(open, selection.SelectionSet...)
		case *ast.Field:
			for _, argument := range selection.Arguments {
				value, err := argument.Value.Value(o.variables)
				visit(argument.Name, value)
				failed = cmp.Or(failed, err)
			}
			open = append(open, selection.SelectionSet...)
		}
	}
	return failed
}

// RepositoryIn returns the one repository that a query in GitHub's schema asks about, or "".
func RepositoryIn(body string) string {
	o, ok := operationOf(body)
	if !ok {
		return ""
	}
	var names []string
	for _, field := range topFields(o.QueryDocument, ast.Query) {
		if owner, name := field.Arguments.ForName("owner"), field.Arguments.ForName("name"); field.Name == "repository" && owner != nil && name != nil {
			ownerValue, _ := owner.Value.Value(o.variables) // a server refuses what fails here
			nameValue, _ := name.Value.Value(o.variables)
			names = append(names, targetName(fmt.Sprint(ownerValue), fmt.Sprint(nameValue)))
		}
	}
	if len(names) != 1 {
		return ""
	}
	return names[0]
}

// documentOf accepts only a body that every server reads the same way: one object,
// with each key once, that names no stored document and is no form as well.
func documentOf(body string) (document string, ok bool) {
	var fields map[string]json.RawMessage
	if _, err := canonical.JSON([]byte(body)); err != nil || json.Unmarshal([]byte(body), &fields) != nil || formQuery().MatchString(body) {
		return "", false
	}
	for name := range fields {
		if name != "query" && name != "variables" && name != "operationName" {
			return "", false
		}
	}
	return document, json.Unmarshal(fields["query"], &document) == nil
}

// formQuery matches a form's field that may be called query, in any escaping.
var formQuery = lazy.Regexp(`(?i)[&;]\s*(q|%[57]1)(u|%[57]5)(e|%[46]5)(r|%[57]2)(y|%[57]9)=`)
