package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

// Backup copies a SQLite database, as it is at one moment, to a new file. The file appears only once it is whole.
func (s *Store) Backup(ctx context.Context, file string) error {
	if s.Postgres != nil {
		return errors.New("the database is PostgreSQL: use pg_dump")
	}
	if _, err := os.Lstat(file); err == nil {
		return errors.New("it exists: name a new file, or a directory")
	}
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return err
	}
	partial, err := os.CreateTemp(dir, ".slipway-backup-")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	_, err = s.DB.ExecContext(ctx, `VACUUM INTO $1`, partial.Name())
	if err := errors.Join(err, partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), file)
}
