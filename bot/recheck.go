package bot

import (
	"context"
	"slices"
	"time"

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
