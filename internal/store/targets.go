package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/slipway-bot/slipway/internal/plan"
	"github.com/slipway-bot/slipway/internal/release"
)

// Place identifies a target.
type Place struct {
	Repo    string `json:"repo"`
	Cluster string `json:"cluster"`
	Path    string `json:"path"`
}

// Key returns the place within its repository.
func (p Place) Key() plan.Key { return plan.Key{Cluster: p.Cluster, Path: p.Path} }

// Work is a landing's part for one target. Once added, only the cluster's job writes it.
type Work struct {
	Place
	Name string `json:"name"`
	release.Work
}

// Target is a target's state. Once seeded, only the cluster's job writes it.
type Target struct {
	Place
	Name string `json:"name"`
	release.Target
}

func (q Queries) putWorks(ctx context.Context, works []Work) error {
	return insert(ctx, q, `INSERT INTO work VALUES %s ON CONFLICT (repo, seq, cluster, path) DO UPDATE SET done = excluded.done, data = excluded.data`,
		works, func(w Work) []any { return []any{w.Repo, w.Seq, w.Cluster, w.Path, w.State == release.Done, asJSON(w)} })
}

// PutWorks updates work, and marks its landings as having news.
func (q Queries) PutWorks(ctx context.Context, works []Work) error {
	// One order for all transactions keeps two clusters' jobs from deadlocking.
	works = slices.SortedStableFunc(slices.Values(works), func(a, b Work) int { return cmp.Compare(a.Seq, b.Seq) })
	told := map[int64]bool{}
	for _, work := range works {
		if !told[work.Seq] {
			told[work.Seq] = true
			if err := q.AddNews(ctx, work.Repo, work.Seq, 1); err != nil {
				return err
			}
		}
	}
	return q.putWorks(ctx, works)
}

// Unfinished lists a repository's unfinished work on all clusters, oldest first.
func (q Queries) Unfinished(ctx context.Context, repo string) ([]Work, error) {
	return list[Work](ctx, q, `SELECT data FROM work WHERE repo = $1 AND done = $2 ORDER BY seq, cluster, path`, repo, false)
}

// WorkOf lists a landing's work.
func (q Queries) WorkOf(ctx context.Context, repo string, seq int64) ([]Work, error) {
	return list[Work](ctx, q, `SELECT data FROM work WHERE repo = $1 AND seq = $2 ORDER BY cluster, path`, repo, seq)
}

// FinishedSince lists a target's finished work after seq, oldest first.
func (q Queries) FinishedSince(ctx context.Context, place Place, seq int64) ([]Work, error) {
	return list[Work](ctx, q, `SELECT data FROM work WHERE repo = $1 AND seq > $2 AND cluster = $3 AND path = $4 AND done ORDER BY seq`,
		place.Repo, seq, place.Cluster, place.Path)
}

// Targets lists all of a repository's targets.
func (q Queries) Targets(ctx context.Context, repo string) ([]Target, error) {
	return list[Target](ctx, q, `SELECT data FROM targets WHERE repo = $1 ORDER BY path, cluster`, repo)
}

// TargetsAt returns those of some targets that are stored.
func (q Queries) TargetsAt(ctx context.Context, repo string, keys []plan.Key) (map[plan.Key]Target, error) {
	paths := map[string][]string{}
	for _, key := range keys {
		paths[key.Cluster] = append(paths[key.Cluster], key.Path)
	}
	found := map[plan.Key]Target{}
	for cluster, paths := range paths {
		targets, err := listIn[Target](ctx, q, `SELECT data FROM targets WHERE repo = $1 AND cluster = $2 AND path IN `, paths, repo, cluster)
		if err != nil {
			return nil, err
		}
		for _, target := range targets {
			found[target.Key()] = target
		}
	}
	return found, nil
}

// PutTargets stores targets.
func (q Queries) PutTargets(ctx context.Context, targets ...Target) error {
	return insert(ctx, q, `INSERT INTO targets VALUES %s ON CONFLICT (repo, cluster, path) DO UPDATE SET data = excluded.data`,
		latest(targets, func(t Target) Place { return t.Place }), func(t Target) []any { return []any{t.Repo, t.Cluster, t.Path, asJSON(t)} })
}

// DropTarget forgets a target.
func (q Queries) DropTarget(ctx context.Context, place Place) error {
	return q.exec(ctx, `DELETE FROM targets WHERE repo = $1 AND cluster = $2 AND path = $3`, place.Repo, place.Cluster, place.Path)
}
