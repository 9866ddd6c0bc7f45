package main

import (
	"github.com/spf13/cobra"

	"github.com/slipway-bot/slipway/internal/local"
)

func driftCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drift",
		Short: "Show where the clusters differ from git",
		Long: `Drift renders every target and dry-runs each object against its cluster. It shows what
applying the head would change, and writes nothing.

It exits 0 for no drift, 1 for drift and 2 for an error.`,
		Example: `  slipway drift                        # the working tree against the clusters
  slipway drift --head origin/main -o json`,
	}
	previewCommand(cmd, &local.Options{}, local.Drift)
	cmd.Flags().Lookup("head").Usage = "the `REF` that the clusters should be at (default: the working tree)"
	return cmd
}
