package store

import "context"

// Arrival is the newest merge or push whose rollout to a target is finished.
type Arrival struct {
	Cluster, Path string
	Seq           int64
	Pull          int
}

// Arrivals lists one for each of a repository's targets that has had one.
func (q Queries) Arrivals(ctx context.Context, repo string) ([]Arrival, error) {
	return scan(ctx, q, func(a *Arrival) []any { return []any{&a.Cluster, &a.Path, &a.Seq, &a.Pull} },
		`SELECT cluster, path, seq, pull FROM landings JOIN (
			SELECT cluster, path, max(seq) AS seq FROM work JOIN landings USING (repo, seq)
			WHERE repo = $1 AND done AND tip <> '' GROUP BY cluster, path
		) AS newest USING (seq) WHERE repo = $1`, repo)
}

// RecentLandings lists the newest that gave any target work, newest first.
func (q Queries) RecentLandings(ctx context.Context, repo string, limit int) ([]Landing, error) {
	return q.landings(ctx, `EXISTS (SELECT 1 FROM work WHERE work.repo = $1 AND work.seq = landings.seq) ORDER BY seq DESC LIMIT $2`, repo, limit)
}
