package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tongs/tongs/cmd/internal/envimport"
	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/internal/project"
	"github.com/tongs/tongs/ref"
)

// projectFlags say what a folder's project is.
type projectFlags struct {
	project string
	loader  dotenv.Loader
}

func (f *projectFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.project, "project", "", "the project's `name` in references (default: the folder's)")
	cmd.Flags().Func("loader", "the `library` that loads the files (default: a guess from the manifests): "+join(dotenv.Loaders),
		func(text string) error { return f.loader.UnmarshalText([]byte(text)) })
}

// claim names the folder's project. Taking another folder's name gives this one its secrets.
func (c cli) claim(folder *envimport.Folder, flags projectFlags, mayAsk bool) error {
	if flags.loader != "" {
		folder.UseLoader(flags.loader)
	}
	return folder.Claim(flags.project, func(other *project.Record) error {
		there := strings.Join(other.Dirs, " and ")
		if folder.Place.Former == other.Name {
			there = "an earlier folder at this path"
		}
		refusal := fmt.Sprintf("the project %s was imported in %s. If this folder is a copy of it, say so by running `tongs secret import` "+
			"in a terminal; if not, give it another name with --project", other.Name, there)
		if !mayAsk {
			return errors.New(refusal)
		}
		return c.withConsent(consent{
			tool: "accept", target: folder.Place.Dir, declined: refusal,
			question: fmt.Sprintf("The project %s was imported in %s. Is this folder a copy of it, which may have its secrets and allowed commands?", other.Name, there),
		}, func() error { return nil })
	})
}

// accept asks whether a file may have references that no import has stored for it, and has save record a yes.
func (c cli) accept(u *project.Unaccepted, save func(func(*project.Record)) error) error {
	q := consent{
		tool: "accept", target: u.Place.Path(u.File), declined: u.Error(),
		question: fmt.Sprintf("%s asks for these secrets. Give them to this project's programs from now on, and to the commands that an agent may run in it?", u.Place.Path(u.File)),
	}
	for _, use := range u.Uses {
		q.refs, q.lines = append(q.refs, use.Ref), append(q.lines, fmt.Sprintf("line %d: %s = %s", use.Entry.Line, use.Entry.Name, use.Ref))
	}
	return c.withConsent(q, func() error {
		return save(func(r *project.Record) { r.File(u.File).Accept(q.refs...) })
	})
}

// needsFill reports whether the file is a teammate's, whose secrets are not stored here.
func (c cli) needsFill(ctx context.Context, u *project.Unaccepted) bool {
	names, _ := c.secretNames(ctx) // a store that does not open is reported when it is used
	return slices.ContainsFunc(u.Uses, func(use project.Use) bool {
		owner, _ := project.Owner(use.Ref)
		return owner != "" && !slices.Contains(names, use.Ref.Path())
	})
}

// acceptOthers goes through the references that were in the files before an import.
func (c cli) acceptOthers(ctx context.Context, folder *envimport.Folder, mayAsk bool) {
	for _, u := range folder.Unaccepted() {
		var err error = u
		if mayAsk && !c.needsFill(ctx, u) {
			err = c.accept(u, func(change func(*project.Record)) error { return folder.Record(ctx, change) })
		}
		if err != nil {
			c.warn(fmt.Errorf("warning: %w", err))
		}
	}
}

// acceptForRun asks about the references that have stopped a run.
func (c cli) acceptForRun(ctx context.Context, u *project.Unaccepted) error {
	if c.needsFill(ctx, u) {
		return fmt.Errorf("%s refers to secrets that are not stored here; store them with `tongs secret fill`", u.File)
	}
	if name := u.Place.Name(); name != "" {
		return c.accept(u, func(change func(*project.Record)) error {
			_, err := c.Projects().Update(ctx, name, func(r *project.Record) error { change(r); return nil })
			return err
		})
	}
	folder, err := envimport.Open(c.Projects(), u.Place.Dir, u.File)
	if err != nil {
		return err
	}
	if err := c.claim(folder, projectFlags{}, true); err != nil {
		return err
	}
	if folder.Place.Record != nil { // it is a copy, which may be all that was missing
		return folder.Record(ctx, func(*project.Record) {})
	}
	return c.accept(u, func(change func(*project.Record)) error { return folder.Record(ctx, change) })
}

// tryProject works out a command's variables in the folder, and runs nothing. It asks no vault.
func (c cli) tryProject(ctx context.Context, folder *envimport.Folder, req project.Request) error {
	req.Dir, req.Environ = folder.Place.Dir, []string{"HOME=" + os.Getenv("HOME")}
	env, err := c.Projects().Plan(req)
	if err != nil {
		return err
	}
	_, err = env.Bind(req.Environ, func(r ref.Ref) (string, error) {
		if r.Scheme() != "local" {
			return r.String(), nil
		}
		secret, err := c.stored(ctx, r)
		return secret.Reveal(), err
	})
	return err
}

func needsMode(err error) bool {
	d, ok := errors.AsType[*project.Disagreement](err)
	return ok && d.OfModes
}
