package store

import (
	"context"
	"database/sql"
	"errors"
)

// Pinned returns what Pin has stored under name, or "" if the database is new. It changes nothing,
// and fails if the tables could not be made.
func (s *Store) Pinned(ctx context.Context, name string) (value string, _ error) {
	query := `SELECT count(*) > 0, true FROM sqlite_master WHERE name = 'settings'`
	if s.Postgres != nil {
		query = `SELECT to_regclass('settings') IS NOT NULL, coalesce(has_schema_privilege(current_schema(), 'CREATE'), false)`
	}
	var migrated, mayCreate bool
	switch err := s.DB.QueryRowContext(ctx, query).Scan(&migrated, &mayCreate); {
	case err != nil:
		return "", err
	case !migrated && !mayCreate:
		return "", errors.New("the database's user may not create tables")
	case !migrated:
		return "", nil
	}
	err := s.DB.QueryRowContext(ctx, `SELECT value FROM settings WHERE name = $1`, name).Scan(&value)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return value, err
}
