package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup --config FILE DESTINATION",
		Short: "Copy the SQLite database, also while the server runs",
		Long: "Backup writes a consistent copy of the SQLite database to a new file, or under a dated name into a directory, " +
			"and prints its path. A restore needs the key too, which is not in the copy: keep it in another place.",
		Example: "  slipway backup --config server.yaml backups/",
		Args:    cobra.ExactArgs(1),
	}
	file := configFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		database, err := openStore(cmd, *file)
		if err != nil {
			return err
		}
		defer database.Close()
		destination := args[0]
		if err := os.MkdirAll(filepath.Dir(destination), 0o700); err != nil {
			return err
		}
		if info, err := os.Stat(destination); err == nil && info.IsDir() {
			destination = filepath.Join(destination, time.Now().UTC().Format("slipway-20060102T150405Z.db"))
		}
		if err := database.Backup(cmd.Context(), destination); err != nil {
			return fmt.Errorf("back up to %s: %w", destination, err)
		}
		fmt.Fprintln(cmd.OutOrStdout(), destination)
		fmt.Fprintln(cmd.ErrOrStderr(), "A restore also needs the key (dataDir/key, keyFile or keyEnv). Keep it apart from this copy.")
		return nil
	}
	return cmd
}
