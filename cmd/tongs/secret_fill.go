package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tongs/tongs/cmd/internal/envimport"
	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/internal/screen"
)

func (c cli) fillSecrets() *cobra.Command {
	var flags projectFlags
	cmd := &cobra.Command{
		Use:   "fill [FILE]",
		Short: "Store the secrets that a teammate's rewritten .env files refer to",
		Long: "Ask for each secret that the project's .env files refer to and the store lacks. With FILE, take them from that " +
			"plain dotenv file, or for -, from standard input.",
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			place, _, err := c.Projects().Find(".")
			if err != nil {
				return err
			}
			folder, err := envimport.Open(c.Projects(), place.Dir, "")
			if err != nil {
				return err
			}
			if err := c.claim(folder, flags, canAsk()); err != nil {
				return err
			}
			gaps, err := folder.Gaps(ctx, c.Store)
			switch {
			case err != nil:
			case len(args) > 0:
				err = fillFromFile(folder, gaps, args[0])
			default:
				err = fillFromPrompts(ctx, gaps)
			}
			if err != nil {
				return err
			}
			return c.fill(ctx, folder, gaps)
		},
	}
	flags.register(cmd)
	return cmd
}

func fillFromFile(folder *envimport.Folder, gaps []*envimport.Gap, name string) (err error) {
	in := os.Stdin
	if name != "-" {
		if in, err = os.Open(name); err != nil {
			return err
		}
		defer in.Close()
	}
	plain, err := dotenv.Read(in)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return folder.FillFrom(name, plain, gaps)
}

func fillFromPrompts(ctx context.Context, gaps []*envimport.Gap) (err error) {
	if len(gaps) > 0 && !canAsk() {
		return errors.New("there is no terminal to ask at; name a file that holds the values, as in `tongs secret fill FILE`")
	}
	for i := 0; i < len(gaps); i++ {
		g, what := gaps[i], gaps[i].Entry.Name
		if !g.IsWhole() {
			what = "The secret part of " + what
		}
		g.Value, err = promptSecret(ctx, screen.Line(fmt.Sprintf("%s in %s, or Enter to skip it", what, g.File.Name)))
		if _, ends := errors.AsType[exit](err); ends {
			return err
		} else if err != nil { // what was typed so far is kept
			fmt.Fprintln(os.Stderr, "That was not one line. Type it again, or skip it and use `tongs secret fill FILE`.")
			i--
		}
	}
	return nil
}

func (c cli) fill(ctx context.Context, folder *envimport.Folder, gaps []*envimport.Gap) error {
	isEmpty := func(g *envimport.Gap) bool { return g.Value.Reveal() == "" }
	filled := slices.DeleteFunc(slices.Clone(gaps), isEmpty)
	if len(filled) > 0 || len(gaps) == 0 {
		if err := folder.Fill(ctx, c.Store, filled); err != nil {
			return err
		}
	}
	for _, g := range filled {
		c.reportStored(g.Ref, g.Value)
	}
	if len(filled) == len(gaps) {
		fmt.Fprintln(os.Stderr, "No secret of the project is missing.")
		c.acceptOthers(ctx, folder, canAsk())
		return nil
	}
	for _, g := range gaps {
		if isEmpty(g) {
			c.warn(fmt.Errorf("warning: %s: line %d: %s is still missing", g.File.Name, g.Entry.Line, g.Entry.Name))
		}
	}
	if len(filled) == 0 {
		return errors.New("nothing was stored")
	}
	return nil
}
