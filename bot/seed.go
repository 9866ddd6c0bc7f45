package bot

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-bot/slipway/gitsrc"
	"github.com/slipway-bot/slipway/internal/forge"
	"github.com/slipway-bot/slipway/internal/object"
	"github.com/slipway-bot/slipway/internal/plan"
	"github.com/slipway-bot/slipway/internal/release"
	"github.com/slipway-bot/slipway/internal/store"
)

// greenSearch is how many commits are asked for a green rollout of an earlier Slipway.
const greenSearch = 50

// start chooses the commit that the clusters are taken to be at, for a repository that is new to
// the store. It returns "" while there is none with a sound .slipway.yaml.
func (r *repo) start(ctx context.Context, tip string) (string, error) {
	history, err := r.git.Log(tip, "", greenSearch)
	if err != nil {
		return "", err
	}
	var candidates []string
	for _, commit := range history {
		status, err := r.forge.OwnStatus(ctx, commit.ID, rolloutStatus)
		if err != nil && !errors.Is(err, forge.ErrNotFound) {
			return "", err
		}
		if status.State == forge.Success && !strings.HasSuffix(status.Description, earlierUnfinished) {
			candidates = append(candidates, commit.ID)
			break
		}
	}
	heard, err := r.store.Hint(ctx, r.hint("", startHint))
	if err != nil {
		return "", err
	}
	for _, commit := range slices.Concat(candidates, heard, []string{tip}) {
		tree, err := r.tree(ctx, commit)
		if err != nil && !errors.Is(err, gitsrc.ErrNotFound) {
			return "", err
		}
		if err == nil && tree.Fault == nil {
			return commit, nil
		}
	}
	return "", nil
}

// seed fills a cluster's ledger from a commit, writing nothing to the cluster. A target that does
// not render starts empty. Repeating it after a crash does no harm.
func (r *repo) seed(ctx context.Context, cluster, commit string) error {
	tree, err := r.tree(ctx, commit)
	if err != nil {
		return err
	}
	keys := slices.DeleteFunc(tree.Keys(), func(key plan.Key) bool { return key.Cluster != cluster })
	site := r.site(cluster, true)
	for chunk := range slices.Chunk(keys, 100) {
		moves := make([]*plan.Move, len(chunk))
		for i, key := range chunk {
			if moves[i], err = tree.MoveTo(tree.Targets[key]); err != nil {
				return err
			}
		}
		if err := plan.Render(ctx, moves, nil); err != nil {
			return err
		}
		plan.Settle(ctx, site.Cluster, moves) // what it cannot settle now, a rollout does
		var targets []store.Target
		var rows []store.Row
		for _, m := range moves {
			targets = append(targets, store.Target{Place: r.place(m.Key), Name: m.Name, Target: release.Target{At: release.Mark{Commit: commit}}})
			own := map[object.ID]store.Row{}
			for _, o := range m.After {
				if site.Confine(object.Of(o)) == nil {
					own[object.Of(o)] = r.newRow(m.Target, o, commit)
				}
			}
			rows = slices.AppendSeq(rows, maps.Values(own))
		}
		err := r.store.Tx(ctx, func(q store.Queries) error {
			rows, err := r.withoutForeign(ctx, q, cluster, rows)
			if err != nil {
				return err
			}
			return errors.Join(q.PutRows(ctx, rows), q.PutTargets(ctx, targets...))
		})
		if err != nil {
			return err
		}
	}
	log(ctx).Info("ledger seeded", "cluster", cluster, "commit", commit, "targets", len(keys))
	return nil
}
