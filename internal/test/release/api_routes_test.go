package release

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// routes finds the patterns that are given to a ServeMux, which cannot list them.
func routes(t *testing.T) facts {
	f := facts{}
	for _, server := range []string{"team", "dashboard"} {
		names, err := filepath.Glob(filepath.Join(root, "internal", server, "*.go"))
		must(t, err)
		for _, name := range names {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
			must(t, err)
			for node := range ast.Preorder(file) {
				if pattern, ok := patternOf(node); ok {
					f.offer("%s %s", server, pattern)
				}
			}
		}
	}
	return f
}

func patternOf(node ast.Node) (string, bool) {
	call, ok := node.(*ast.CallExpr)
	if !ok || len(call.Args) != 2 {
		return "", false
	}
	method, isMethod := call.Fun.(*ast.SelectorExpr)
	literal, isLiteral := call.Args[0].(*ast.BasicLit)
	if !isMethod || !isLiteral || method.Sel.Name != "Handle" && method.Sel.Name != "HandleFunc" {
		return "", false
	}
	pattern, err := strconv.Unquote(literal.Value)
	return pattern, err == nil
}
