package bot

import (
	"context"
	"math"
	"slices"

	"github.com/slipway-bot/slipway/internal/plan"
	"github.com/slipway-bot/slipway/internal/release"
	"github.com/slipway-bot/slipway/internal/store"
)

// Nothing rolls out from a commit that is broken, and nobody can have seen its changes. So they
// count towards the change that mends it, in its plan and in what an approval of that covers.

// soundBase returns a commit's tree or, if its .slipway.yaml is faulty or gone, that of the last sound one.
func (r *repo) soundBase(ctx context.Context, commit string) (*plan.Tree, error) {
	base, err := r.tree(ctx, commit)
	if err != nil || (base.Fault == nil && base.Configured()) {
		return base, err
	}
	state, err := r.store.Repo(ctx, r.id)
	if err != nil || state.Usable == "" || commit == noCommit {
		return base, err
	}
	return r.tree(ctx, state.Usable)
}

// skipBroken has each move whose target was left broken at base start from before it broke, and returns those moves.
func (r *repo) skipBroken(ctx context.Context, base string, moves []*plan.Move) (mending []*plan.Move, _ error) {
	works, err := r.store.Unfinished(ctx, r.id)
	if err != nil || !slices.ContainsFunc(works, func(w store.Work) bool { return w.After == release.Broken }) {
		return nil, err
	}
	landed, err := r.store.LandingAt(ctx, r.id, base)
	if err != nil {
		return nil, err
	}
	if landed.Seq == 0 {
		landed.Seq = math.MaxInt64
	}
	broke := map[plan.Key]int64{}
	for _, work := range works {
		switch {
		case work.Kind != release.Push || work.Seq > landed.Seq:
		case work.After != release.Broken:
			delete(broke, work.Key())
		case broke[work.Key()] == 0:
			broke[work.Key()] = work.Seq
		}
	}
	for _, m := range moves {
		if broke[m.Key] == 0 {
			continue
		}
		landing, err := r.store.Landing(ctx, r.id, broke[m.Key])
		if err != nil {
			return nil, err
		}
		if landing.Before == base { // the move is that landing's own
			continue
		}
		tree, err := r.tree(ctx, landing.Before)
		if err != nil {
			return nil, err
		}
		m.StartFrom(tree)
		m.Notes = append(m.Notes, "The base does not render, so this is compared with the last commit that did.")
		mending = append(mending, m)
	}
	return mending, nil
}
