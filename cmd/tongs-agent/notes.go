package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tongs/tongs/cmd/internal/agent/notes"
	"github.com/tongs/tongs/internal/screen"
)

func (c *cli) notes() *cobra.Command {
	store := notes.In(c.Dir)
	cmd := &cobra.Command{
		Use:   "notes",
		Short: "List the agent's notes, with the labels that they were written under",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			all, err := store.All()
			if len(all) == 0 && err == nil {
				_, err := fmt.Fprintln(cmd.OutOrStdout(), "There are no notes.")
				return err
			}
			t := screen.NewTable(cmd.OutOrStdout(), "ID", "WRITTEN", "UNTRUSTED", "PRIVATE", "TITLE")
			for _, n := range all {
				t.Row(n.ID, n.Written.Local().Format(time.DateOnly), tags(n.Label.Sources), tags(n.Label.Private), n.Title)
			}
			return cmp.Or(t.Flush(), err)
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use: "show ID", Short: "Show a note", Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			n, err := store.Get(args[0])
			if err != nil {
				return err
			}
			for line := range strings.SplitSeq(n.Title+"\n\n"+n.Text, "\n") {
				fmt.Fprintln(cmd.OutOrStdout(), screen.Line(line))
			}
			return nil
		},
	}, &cobra.Command{
		Use: "rm ID", Short: "Remove a note", Args: arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error { return store.Remove(args[0]) },
	})
	return cmd
}
