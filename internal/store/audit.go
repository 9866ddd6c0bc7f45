package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Entry is one approval, command or write in the audit log.
type Entry struct {
	ID      string    `json:"id"`
	At      time.Time `json:"at"`
	Repo    string    `json:"repo"`
	Pull    int       `json:"pull,omitempty"`
	Cluster string    `json:"cluster,omitempty"`
	Target  string    `json:"target,omitempty"`
	// Rollout is the number of the newest merge, push or command that a write carries out.
	Rollout int64 `json:"rollout,omitempty"`
	// Who gave the command or, for a write, whose change it is.
	Who        string   `json:"who"`
	ApprovedBy []string `json:"approvedBy,omitempty"`
	Action     string   `json:"action"`
	Object     string   `json:"object,omitempty"`
	Commit     string   `json:"commit,omitempty"`
	// Result is ok, refused or failed. A write that a crash cut short stays at started.
	Result       string `json:"result"`
	Detail       string `json:"detail,omitempty"`
	Milliseconds int64  `json:"milliseconds,omitempty"`
}

// Audit adds entries to the log, giving each its ID and time, or updates those that have one.
func (q Queries) Audit(ctx context.Context, entries ...*Entry) error {
	for _, entry := range entries {
		if entry.ID == "" {
			entry.ID, entry.At = uuid.Must(uuid.NewV7()).String(), time.Now().UTC()
		}
	}
	return insert(ctx, q, `INSERT INTO audit VALUES %s ON CONFLICT (id) DO UPDATE SET data = excluded.data`,
		entries, func(e *Entry) []any { return []any{e.ID, e.Repo, e.Cluster, e.Pull, e.Rollout, asJSON(e)} })
}

// Filter narrows the audit log. Zero fields match everything.
type Filter struct {
	// Repo is an ID, or its owner/name.
	Repo, Cluster string
	Pull          int
	// FirstRollout and LastRollout bound Entry.Rollout.
	FirstRollout, LastRollout int64
	// Before is the ID of an entry; only older ones match.
	Before string
	Limit  int
}

// History lists entries, newest first.
func (q Queries) History(ctx context.Context, f Filter) ([]Entry, error) {
	conditions, args := []string{"1 = 1"}, []any(nil)
	add := func(set bool, condition string, arg any) {
		if set {
			args = append(args, arg)
			conditions = append(conditions, strings.ReplaceAll(condition, "?", fmt.Sprint("$", len(args))))
		}
	}
	add(strings.Count(f.Repo, "/") >= 2, "repo = ?", f.Repo)
	add(f.Repo != "" && strings.Count(f.Repo, "/") < 2, `repo LIKE ? ESCAPE '\'`, "%/"+likeEscapes.Replace(f.Repo))
	add(f.Cluster != "", "cluster = ?", f.Cluster)
	add(f.Pull != 0, "pull = ?", f.Pull)
	add(f.FirstRollout != 0, "seq >= ?", f.FirstRollout)
	add(f.LastRollout != 0, "seq <= ?", f.LastRollout)
	add(f.Before != "", "id < ?", f.Before)
	query := `SELECT data FROM audit WHERE ` + strings.Join(conditions, " AND ") + ` ORDER BY id DESC`
	if f.Limit > 0 {
		query += fmt.Sprint(" LIMIT ", f.Limit)
	}
	return list[Entry](ctx, q, query, args...)
}

var likeEscapes = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)
