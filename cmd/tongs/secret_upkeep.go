package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tongs/tongs/cmd/internal/envimport"
	"github.com/tongs/tongs/internal/screen"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver/local"
)

// onSecret makes a command whose first argument is a secret's name, or in a project, a variable's.
func (c cli) onSecret(use, short string, args int, run func(cmd *cobra.Command, r ref.Ref, rest []string) error) *cobra.Command {
	var mode string
	cmd := &cobra.Command{
		Use: use, Short: short, Args: arguments(args, args),
		ValidArgsFunction: completeWith(func(cmd *cobra.Command) []string {
			names, _ := c.secretNames(cmd.Context()) // a shell has nowhere to show the error
			return names
		}),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := c.secretNamed(args[0], mode)
			if err != nil {
				return err
			}
			return run(cmd, r, args[1:])
		},
	}
	cmd.Flags().StringVar(&mode, "mode", "", "if NAME is a variable in several of the project's files, the `mode` that is meant")
	return cmd
}

func (c cli) secretNamed(name, mode string) (ref.Ref, error) {
	files, err := envimport.Variable(c.Projects(), ".", name, mode)
	if err != nil {
		return ref.Ref{}, fmt.Errorf("--mode: %w", err)
	}
	var refs []ref.Ref
	var names []string
	whole := true
	for _, file := range files {
		last := file.Uses[len(file.Uses)-1] // programs get the last
		for _, u := range file.Uses {
			if u.Entry == last.Entry && !slices.Contains(refs, u.Ref) {
				refs, names, whole = append(refs, u.Ref), append(names, strings.TrimPrefix(u.Ref.String(), "local://")), whole && u.IsWhole()
			}
		}
	}
	switch {
	case len(refs) == 0 && mode != "":
		return ref.Ref{}, errors.New("--mode needs the name of a variable that takes a secret in that mode")
	case len(refs) == 0:
		return localRef(name)
	case !whole:
		return ref.Ref{}, fmt.Errorf("only a part of %s is a secret; name that itself: %s", name, strings.Join(names, " or "))
	case len(refs) > 1:
		return ref.Ref{}, fmt.Errorf("%s has a secret in several files; give --mode, or name one: %s", name, strings.Join(names, " or "))
	case refs[0].Scheme() != "local":
		return ref.Ref{}, fmt.Errorf("%s takes %s, which is not in the embedded store", name, refs[0])
	}
	return refs[0], nil
}

// users returns the entries of the configuration, and the files, that name r.
func (c cli) users(r ref.Ref) (entries []string, files []envimport.Usage, _ error) {
	f, err := config.Load(c.ConfigPath())
	if err != nil {
		return nil, nil, err
	}
	all := f.Users()
	for _, user := range slices.Sorted(maps.Keys(all)) {
		if slices.ContainsFunc(all[user], func(used ref.Ref) bool { return used.WithoutField() == r }) {
			entries = append(entries, user)
		}
	}
	return entries, envimport.Users(c.Projects(), ".", r), nil
}

func (c cli) removeSecret() *cobra.Command {
	var force bool
	cmd := c.onSecret("rm NAME", "Remove a secret that is not in use", 1, func(cmd *cobra.Command, r ref.Ref, _ []string) error {
		if _, err := c.stored(cmd.Context(), r); err == nil && !force {
			users, files, err := c.users(r)
			if err != nil {
				return fmt.Errorf("%w; --force removes the secret without a look at what uses it", err)
			}
			for _, file := range files {
				users = append(users, file.Path)
			}
			if users != nil {
				return fmt.Errorf("%s is in use by %s, and this may be its only copy; --force removes it anyway", r, strings.Join(users, ", "))
			}
		}
		if err := c.Mux().Delete(cmd.Context(), r); err != nil {
			return err
		}
		return envimport.Forget(cmd.Context(), c.Projects(), r, true)
	})
	cmd.Flags().BoolVar(&force, "force", false, "remove it even if the configuration or a project's file uses it")
	return cmd
}

// moveSecret copies, repoints and only then removes, so that whatever stops it, all goes on working.
func (c cli) moveSecret(cmd *cobra.Command, from ref.Ref, rest []string) error {
	ctx := cmd.Context()
	to, err := localRef(rest[0])
	if err != nil {
		return err
	}
	if to == from || to.Field() != "" || strings.Contains(to.Path(), "=") {
		return errors.New("the new name must differ from the old, and hold no # or =")
	}
	entries, files, err := c.users(from)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(files, func(u envimport.Usage) bool { return !u.IsRecorded() }); i >= 0 {
		return fmt.Errorf("%s uses it, and has no project yet; run `tongs secret import` in its folder first", files[i].Path)
	}
	if err := c.copySecret(ctx, from, to); err != nil {
		return err
	}
	for _, file := range files {
		if err := file.Repoint(ctx, c.Projects(), to); err != nil {
			return fmt.Errorf("both names are stored for now: %w", err)
		}
		fmt.Fprintf(os.Stderr, "Changed %s.\n", screen.Line(file.Path))
	}
	if entries != nil {
		if err := config.Repoint(ctx, c.ConfigPath(), from, to); err != nil {
			return fmt.Errorf("both names are stored for now: %w", err)
		}
		fmt.Fprintf(os.Stderr, "Changed %s in %s.\n", screen.Line(strings.Join(entries, ", ")), screen.Line(c.ConfigPath()))
	}
	if err := c.Mux().Delete(ctx, from); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%s is now %s.\n", from, to)
	c.warnOfScopes(from, to)
	return envimport.Forget(ctx, c.Projects(), from, true)
}

func (c cli) copySecret(ctx context.Context, from, to ref.Ref) error {
	if _, err := c.stored(ctx, from); err != nil {
		return err
	}
	return c.Store.Edit(ctx, func(all map[string]local.Entry) error {
		if old, taken := all[to.Path()]; taken && !old.Value.Equal(all[from.Path()].Value) {
			return fmt.Errorf("%s holds another secret; remove that first", to)
		}
		all[to.Path()] = all[from.Path()]
		return nil
	})
}

// warnOfScopes names the commands whose patterns match only one of the two names.
func (c cli) warnOfScopes(from, to ref.Ref) {
	f, err := config.Load(c.ConfigPath())
	if err != nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(f.Commands)) {
		scope := slices.DeleteFunc(f.Commands[name].Secrets, func(p ref.Pattern) bool { _, exact := p.Exact(); return exact })
		if had, has := scope.Allows(from), scope.Allows(to); had && !has {
			c.warn(fmt.Errorf("warning: no pattern in commands.%s.secrets matches it any more", name))
		} else if has && !had {
			c.warn(fmt.Errorf("warning: a pattern in commands.%s.secrets now matches it", name))
		}
	}
}

func (c cli) revealSecret(cmd *cobra.Command, r ref.Ref, _ []string) error {
	secret, err := c.stored(cmd.Context(), r)
	if err != nil {
		return err
	}
	return c.withConsent(consent{
		tool: "reveal", target: r.String(), refs: []ref.Ref{r}, reason: "reveal shows a secret", onScreen: true,
		question: "Show this secret here, where it stays in the terminal's history?", declined: "nothing was shown",
	}, func() error {
		for line := range strings.Lines(secret.Reveal()) {
			fmt.Fprintln(cmd.OutOrStdout(), screen.Line(strings.TrimSuffix(line, "\n")))
		}
		return nil
	})
}
