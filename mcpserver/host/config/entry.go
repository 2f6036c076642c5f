package config

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/tongs/tongs/internal/tomledit"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner"
)

// Add writes a new entry of a table, such as services, to the file at path. It fails
// with [tomledit.ErrExists] if the name is taken.
func Add[T any](ctx context.Context, path, table, name string, entry T) error {
	return Edit(ctx, path, func(text []byte) ([]byte, error) { return tomledit.Append(text, []string{table, name}, entry) })
}

// Remove takes an entry out of the file at path, or fails with [tomledit.ErrMissing].
func Remove(ctx context.Context, path, table, name string) error {
	return Edit(ctx, path, func(text []byte) ([]byte, error) { return tomledit.Remove(text, table, name) })
}

// Grant adds a project's grant to the named command. A command that is new runs the program
// at path, if that is set, and allows nothing outside its projects.
func Grant(ctx context.Context, file, name, path string, grant runner.ProjectGrant) error {
	return Edit(ctx, file, func(text []byte) ([]byte, error) {
		f, err := Parse(text)
		if err != nil {
			return nil, err
		}
		old, exists := f.Commands[name]
		if !exists {
			text, err = tomledit.Append(text, []string{"commands", name}, struct {
				Path  string   `toml:"path,omitempty"`
				Allow []string `toml:"allow"`
			}{Path: path})
		}
		same := slices.DeleteFunc(old.Projects, func(g runner.ProjectGrant) bool { return g.Name != grant.Name || g.Allow != grant.Allow })
		if err != nil || len(same) > 0 && same[len(same)-1] == grant {
			return text, err
		}
		return tomledit.AppendItem(text, []string{"commands", name, "projects"}, grant)
	})
}

// Repoint replaces a reference wherever the file at path spells it.
func Repoint(ctx context.Context, path string, from, to ref.Ref) error {
	spelled := regexp.MustCompile(`(?i:` + from.Scheme() + `)://` + regexp.QuoteMeta(from.Path()) + `(["'}#\s])`)
	return Edit(ctx, path, func(text []byte) ([]byte, error) {
		text = spelled.ReplaceAll(text, []byte(to.String()+"${1}"))
		f, err := Parse(text)
		if err != nil {
			return nil, err
		}
		for user, refs := range f.Users() {
			if slices.ContainsFunc(refs, func(r ref.Ref) bool { return r.WithoutField() == from }) {
				return nil, fmt.Errorf("%s spells %s with escapes; change it by hand", user, from)
			}
		}
		return text, nil
	})
}
