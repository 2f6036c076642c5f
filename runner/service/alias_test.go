package service_test

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/tongs/tongs/runner/service"
)

func TestAMarkFollowsAnAlias(t *testing.T) {
	const document = `{ d: door(kind: FRONT, note: "x #") { o, # a: b` + "\n" + ` : opens n: name } }`
	inJSON := `{"query":"` + strings.NewReplacer(`"`, `\"`, "\n", `\n`).Replace(document) + `"}`
	marks := make(service.Fields, 1)
	if err := marks[0].UnmarshalText([]byte("data/door/opens")); err != nil {
		t.Fatal(err)
	}
	const followed, all, plain = "door/opens d/o d/opens", "door/opens d/o d/opens d/n kind/o", "door/opens"
	for name, c := range map[string]struct{ url, body, want string }{
		"JSON":           {"/graphql", inJSON, followed},
		"any endpoint":   {"/v2", inJSON, followed},
		"a batch":        {"/graphql", `[{"query":"{a}"},` + inJSON + `]`, followed},
		"a key twice":    {"/graphql", inJSON[:len(inJSON)-1] + `,"Query":"{a}"}`, followed},
		"a query":        {"/graphql?query=" + url.QueryEscape(document), "", followed},
		"a form":         {"/graphql", "query=" + url.QueryEscape(document), followed},
		"bare":           {"/graphql", document, followed},
		"no alias":       {"/graphql", `{"query":"{door{opens}}"}`, plain},
		"stored":         {"/graphql", `{"extensions":{"persistedQuery":{}}}`, all},
		"stored, by GET": {"/graphql?id=1", "", all},
		"multipart":      {"/graphql", "--x\r\n\r\n" + inJSON, all},
		"faulty JSON":    {"/graphql", inJSON + " x", all},
		"no GraphQL":     {"/doors", `{"query":"d: door"}`, plain},
	} {
		u, _ := url.Parse(c.url)
		has := marks.Under(service.Service{}.Aliases(u, c.body))
		var got []string
		for path := range strings.FieldsSeq(all + " d") {
			if has(strings.Split("data/"+path, "/"), false) {
				got = append(got, path)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

// No alias that a parser finds is missed.
func FuzzAliases(f *testing.F) {
	f.Add(`query($a: I = {b: 1}) { d: door(note: """):""") @x(y: 1) { ... on D { o: opens } } } fragment F on D { n: name }`)
	f.Fuzz(func(t *testing.T, document string) {
		body, _ := json.Marshal(map[string]string{"query": document})
		aliases := service.Service{}.Aliases(&url.URL{Path: "/graphql"}, string(body))
		parsed, err := parser.ParseQuery(&ast.Source{Input: document})
		if err != nil || slices.Contains(aliases, service.Alias{}) {
			return
		}
		var all ast.SelectionSet
		for _, operation := range parsed.Operations {
			all = append(all, operation.SelectionSet...)
		}
		for _, fragment := range parsed.Fragments {
			all = append(all, fragment.SelectionSet...)
		}
		for ; len(all) > 0; all = all[1:] {
			switch s := all[0].(type) {
			case *ast.InlineFragment:
				all = append(all, s.SelectionSet...)
			case *ast.Field:
				if all = append(all, s.SelectionSet...); s.Alias != s.Name && !slices.Contains(aliases, service.Alias{Key: s.Alias, Field: s.Name}) {
					t.Errorf("%s: %s is not among %v", document, s.Alias, aliases)
				}
			}
		}
	})
}
