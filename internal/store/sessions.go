package store

import (
	"context"
	"encoding/base64"
	"errors"
	"time"
)

// Session returns what is stored under an id, or nil if that has expired.
func (q Queries) Session(ctx context.Context, id string) ([]byte, error) {
	data, err := q.texts(ctx, `SELECT data FROM sessions WHERE id = $1 AND expires > `+q.now, id)
	if err != nil || len(data) == 0 {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(data[0])
}

// PutSession stores a session, and removes those that have expired.
func (q Queries) PutSession(ctx context.Context, id string, data []byte, expires time.Time) error {
	return errors.Join(
		q.exec(ctx, `DELETE FROM sessions WHERE expires <= `+q.now),
		q.exec(ctx, `INSERT INTO sessions VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET expires = excluded.expires, data = excluded.data`,
			id, expires.UnixMilli(), base64.StdEncoding.EncodeToString(data)))
}

// DropSession removes a session.
func (q Queries) DropSession(ctx context.Context, id string) error {
	return q.exec(ctx, `DELETE FROM sessions WHERE id = $1`, id)
}
