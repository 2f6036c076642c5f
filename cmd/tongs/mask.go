package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/tongs/tongs/internal/screen"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
)

func (c cli) mask() *cobra.Command {
	var variables []string
	var opts mask.Options
	cmd := &cobra.Command{
		Use:     "mask",
		Short:   "Copy standard input to standard output, with secrets hidden",
		Example: `  ./deploy.sh 2>&1 | tongs mask --env DEPLOY_TOKEN`,
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := c.Preload(cmd.Context()); err != nil {
				return err
			}
			for _, name := range variables {
				if err := c.learnVariable(name); err != nil {
					return err
				}
			}
			stream := screen.Masked(c.Sanitizer, os.Stdout, opts)
			_, err := io.Copy(stream, os.Stdin)
			return cmp.Or(err, stream.Close())
		},
	}
	cmd.Flags().StringArrayVar(&variables, "env", nil, "also hide the value of this `variable`")
	cmd.Flags().BoolVar(&opts.KnownOnly, "no-patterns", false, "hide known values only")
	return cmd
}

func (c cli) learnVariable(name string) error {
	r, err := ref.Parse("env://" + name)
	if err != nil {
		return fmt.Errorf("--env takes the name of a variable: %w", err)
	}
	value, set := os.LookupEnv(name)
	if !set { // not quoted: --env $TOKEN is an easy slip
		return errors.New("a variable named by --env is not set; give its name, without $, and export it")
	}
	if err = c.Sanitizer.Learn(r.String(), value); errors.Is(err, mask.ErrTooShort) {
		c.warn(fmt.Errorf("warning: %s is %w", r, err))
		return nil
	}
	return err
}
