package store

import (
	"context"
	"time"

	"github.com/slipway-bot/slipway/differ"
)

// Drift is how a target's cluster differed from its deployed commit at the last scan. It holds only
// masked text. With neither changes nor an error, the two agreed. Only the drift job writes it.
type Drift struct {
	Place
	Commit string `json:"commit"`
	// Seq tells apart two rollouts of one commit, such as a merge and a later sync.
	Seq int64     `json:"seq"`
	At  time.Time `json:"at"`
	// Changes are what a sync would do.
	Changes []differ.Change `json:"changes"`
	// Error says why some or all of the target could not be compared.
	Error string `json:"error,omitempty"`
}

// Scannable reports whether the target has a deployed commit that no rollout has begun to replace.
func (t Target) Scannable() bool { return t.At.Commit != "" && (t.Goal == nil || !t.Goal.Started) }

// About reports whether the result still describes the target.
func (d Drift) About(t Target) bool {
	return t.Scannable() && d.Commit == t.At.Commit && d.Seq == t.At.Seq
}

// Drifts lists the newest result of each of a repository's targets, if that is still about its
// deployed commit. A repository that does not roll out has results but no stored targets.
func (q Queries) Drifts(ctx context.Context, repo string) (drifts []Drift, _ error) {
	type pair struct {
		drift  Drift
		target *Target
	}
	pairs, err := scan(ctx, q, func(p *pair) []any { return []any{document[Drift]{&p.drift}, document[*Target]{&p.target}} },
		`SELECT drifts.data, coalesce(targets.data, 'null') FROM drifts LEFT JOIN targets USING (repo, cluster, path)
		WHERE repo = $1 ORDER BY path, cluster`, repo)
	for _, p := range pairs {
		if p.target == nil || p.drift.About(*p.target) {
			drifts = append(drifts, p.drift)
		}
	}
	return drifts, err
}
