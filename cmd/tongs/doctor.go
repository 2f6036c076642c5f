package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tongs/tongs/cmd/internal/doctor"
	"github.com/tongs/tongs/internal/screen"
)

func (c cli) doctor() *cobra.Command {
	var workspace string
	var asJSON bool
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check the set-up, and say how to mend each problem", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			place, err := placeOf(workspace)
			if err != nil {
				return err
			}
			findings := doctor.Run(cmd.Context(), c.Home, place)
			if asJSON {
				err = printJSON(cmd.OutOrStdout(), findings)
			} else {
				printFindings(cmd.OutOrStdout(), findings)
			}
			if has(findings, doctor.Problem) {
				return exit{1, err}
			}
			return err
		},
	}
	cmd.Flags().StringVar(&workspace, "workspace", ".", "the `folder` whose clients and .env files are checked")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the findings as JSON")
	return cmd
}

func has(findings []doctor.Finding, status doctor.Status) bool {
	return slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Status == status })
}

func printFindings(out io.Writer, findings []doctor.Finding) {
	const row = "%-8s %-14s %s\n"
	for _, f := range findings {
		fmt.Fprintf(out, row, f.Status, f.Check, screen.Line(f.Detail))
		if f.Fix != "" {
			fmt.Fprintf(out, row, "", "", "Fix: "+screen.Line(f.Fix))
		}
	}
	switch {
	case has(findings, doctor.Problem):
		fmt.Fprintln(out, "\nMend each problem above, and run `tongs doctor` again.")
	case has(findings, doctor.Warning):
		fmt.Fprintln(out, "\nTongs works, but see the warnings above.")
	default:
		fmt.Fprintln(out, "\nNo problems found.")
	}
}
