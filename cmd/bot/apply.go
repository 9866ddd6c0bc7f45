package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-bot/slipway/internal/local"
)

func applyCommand() *cobra.Command {
	var options local.Options
	var how local.ApplyOptions
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Roll the head out to the clusters",
		Long: `Apply writes the objects that differ between the base and the head, waits until they are healthy,
and then deletes those that the head no longer has. Without --base it writes every object and
deletes nothing. A target with an error has nothing written; the others go on.`,
		Example: `  slipway apply --base HEAD~1 --head HEAD
  slipway apply --head main                     # a first deployment`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseEmpty(cmd, "base", "head"); err != nil {
				return err
			}
			options.Progress, how.Out = progress(), cmd.OutOrStdout()
			defer options.Progress("", 0, 0)
			return local.Apply(cmd.Context(), options, how)
		},
	}
	cloneFlags(cmd, &options)
	flags := cmd.Flags()
	flags.StringVar(&options.Base, "base", "", "the `REF` that the clusters are at (default: none, so everything is written)")
	flags.BoolVar(&how.AllowDestroy, "allow-destroy", false, "carry out protected changes, which may destroy data")
	flags.BoolVar(&how.Wait, "wait", true, "wait for health before pruning")
	flags.DurationVar(&how.Timeout, "timeout", 5*time.Minute, "how long to wait for health, and for a replaced object to go")
	return cmd
}
