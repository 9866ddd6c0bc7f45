package bot

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/slipway-bot/slipway/internal/object"
	"github.com/slipway-bot/slipway/internal/plan"
	"github.com/slipway-bot/slipway/internal/release"
	"github.com/slipway-bot/slipway/internal/store"
)

// recheck stops a target that no longer renders what it did when its newest push landed: a remote
// reference has moved, or a render that timed out has now finished. That push is fingerprinted anew,
// so it needs approvals for what it does now. It must see the move before its namespaces are settled.
func (p *pass) recheck(ctx context.Context, t *track) error {
	if !t.Run || t.move.RenderErr != nil {
		return nil
	}
	for i, work := range slices.Backward(t.Works) {
		if work.Kind != release.Push || !t.goal().Includes(work) {
			continue
		}
		_, now := p.digest.States(t.move)
		if now == work.After || t.move.Gone {
			return nil
		}
		landing := p.landings[work.Seq]
		again := landing
		_, works, err := p.workFor(ctx, &again)
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(works, func(w store.Work) bool { return w.Place == t.Place }); at >= 0 {
			work.Before = works[at].Before
		}
		work.After, work.State, work.Detail = now, release.Pending, ""
		t.Works[i], t.Target.Goal, t.Run, t.move.Idle = work, nil, false, true
		p.unsettled = true
		return p.save(ctx, func(q store.Queries) error {
			return q.EditLanding(ctx, p.id, work.Seq, func(l *store.Landing) {
				l.Fingerprints[p.cluster], l.Checked = again.Fingerprints[p.cluster], time.Now()
			})
		})
	}
	return nil
}

// showMoved has a preview compare with the cluster what a remote reference renders otherwise than
// at the last rollout. Base and head agree on those objects, yet the merge will write or prune them.
func (r *repo) showMoved(ctx context.Context, moves []*plan.Move) error {
	for _, m := range moves {
		if !m.UsesRemotes() {
			continue
		}
		rows, err := r.store.Ledger(ctx, r.id, m.Cluster, []string{m.Path})
		if err != nil {
			return err
		}
		deployed, rendered := map[string]bool{}, map[object.ID]bool{}
		for _, row := range rows {
			deployed[row.Digest] = true
		}
		for i, entry := range m.Before {
			m.Before[i].Unsure = len(rows) > 0 && !deployed[r.digest.Object(entry.Object)]
			id := object.Of(entry.Object) // its namespace is not settled yet: it may gain the target's, or lose its own
			for _, id.Namespace = range []string{cmp.Or(id.Namespace, m.Namespace), ""} {
				rendered[id] = true
			}
		}
		for _, row := range rows {
			if !rendered[row.ID()] {
				m.Before = append(m.Before, plan.Entry{Object: row.ID().Stub(row.Version), Stub: true, Unsure: true, Prunable: row.Prunable})
			}
		}
		if slices.ContainsFunc(m.Before, func(entry plan.Entry) bool { return entry.Unsure }) {
			m.Notes = append(m.Notes, "it renders otherwise than at its last rollout, perhaps because a remote reference has moved; those changes are shown too")
		}
	}
	return nil
}
