package store

import (
	"context"
	"time"
)

// Repo is how far a repository's branch has been handled. Only its branch job writes it.
type Repo struct {
	// ID is "forge/owner/name".
	ID        string    `json:"id"`
	FirstSeen time.Time `json:"firstSeen"`
	// Tip is the newest commit handled, and Usable the newest with a sound .slipway.yaml.
	Tip    string `json:"tip,omitempty"`
	Usable string `json:"usable,omitempty"`
	// Problem says why nothing new can roll out.
	Problem string `json:"problem,omitempty"`
	// Seeded lists the clusters whose ledger is seeded.
	Seeded []string `json:"seeded,omitempty"`
}

// MeetRepo records a repository unless it is known.
func (q Queries) MeetRepo(ctx context.Context, id string) error {
	return q.exec(ctx, `INSERT INTO repos VALUES ($1, 0, $2) ON CONFLICT DO NOTHING`, id, asJSON(Repo{ID: id, FirstSeen: time.Now()}))
}

// Repo returns a repository, which is the zero one if it is not known.
func (q Queries) Repo(ctx context.Context, id string) (Repo, error) {
	return first(list[Repo](ctx, q, `SELECT data FROM repos WHERE repo = $1`, id))
}

// Repos lists the known repositories.
func (q Queries) Repos(ctx context.Context) ([]Repo, error) {
	return list[Repo](ctx, q, `SELECT data FROM repos ORDER BY repo`)
}

// PutRepo updates a known repository.
func (q Queries) PutRepo(ctx context.Context, repo Repo) error {
	return q.exec(ctx, `UPDATE repos SET data = $2 WHERE repo = $1`, repo.ID, asJSON(repo))
}

// Hint is a fact that only a webhook tells, about a pull request, a commit or the branch.
type Hint struct{ Repo, Subject, Name string }

// AddHint adds a value to a hint.
func (q Queries) AddHint(ctx context.Context, hint Hint, value string) error {
	return q.exec(ctx, `INSERT INTO hints VALUES ($1, $2, $3, $4, `+q.now+`) ON CONFLICT DO NOTHING`, hint.Repo, hint.Subject, hint.Name, value)
}

// Hint returns a hint's values, oldest first.
func (q Queries) Hint(ctx context.Context, hint Hint) ([]string, error) {
	return q.texts(ctx, `SELECT value FROM hints WHERE repo = $1 AND subject = $2 AND name = $3 ORDER BY at`, hint.Repo, hint.Subject, hint.Name)
}

// DropHint removes all of a hint's values.
func (q Queries) DropHint(ctx context.Context, hint Hint) error {
	return q.exec(ctx, `DELETE FROM hints WHERE repo = $1 AND subject = $2 AND name = $3`, hint.Repo, hint.Subject, hint.Name)
}
