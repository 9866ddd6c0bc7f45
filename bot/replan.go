package bot

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/slipway-bot/slipway/internal/forge"
	"github.com/slipway-bot/slipway/internal/release"
	"github.com/slipway-bot/slipway/internal/store"
)

// A push within burstGap of the last is planned only once the pushes pause, or the plan that is
// shown is burstLimit old.
const burstGap, burstLimit = 2 * time.Second, 30 * time.Second

// replan makes a new plan if the one that is shown is out of date.
func (p *pull) replan(ctx context.Context) error {
	asked, err := p.store.Hint(ctx, p.hint(p.subject(), rerunHint))
	if err != nil {
		return err
	}
	if len(asked) > 0 {
		p.record.Preview.Stale, p.record.Posted = true, nil
		if err := p.save(ctx, func(q store.Queries) error { return q.DropHint(ctx, p.hint(p.subject(), rerunHint)) }); err != nil {
			return err
		}
	}
	var what *proposal
	if p.record.Open {
		what, err = p.openProposal(ctx)
	} else if p.merge != nil {
		what, err = p.mergedProposal(ctx)
	}
	if what == nil || err != nil {
		return err
	}
	started := time.Now()
	if p.fresh, p.next, err = p.preview(ctx, *what); err != nil {
		return err
	}
	old := p.record.Preview
	if p.next.Tip = p.state.Tip; p.next.Head == old.Head {
		p.next.HeadShown = old.HeadShown
	}
	if !p.next.RetryAt.IsZero() {
		p.next.Tries = old.Tries + 1
		p.next.RetryAt = time.Now().Add(min(time.Second<<min(p.next.Tries, 10), 10*time.Minute))
		p.again = sooner(p.again, until(p.next.RetryAt))
	}
	if p.next.Unplannable { // approvals outlast a conflict whose resolution leaves the changes alone
		p.next.Clusters = old.Clusters
	}
	if p.record.Open {
		p.next.Standing, err = p.standing(ctx, p.next.Targets)
	}
	log(ctx).Info("planned", "commit", what.head, "targets", len(p.fresh.Targets), "took", time.Since(started).Round(time.Millisecond).String())
	return err
}

func (p *pull) openProposal(ctx context.Context) (*proposal, error) {
	shown, now := p.record.Preview, time.Now()
	if p.live.Head != p.record.Head {
		if now.Sub(p.record.HeadSince) < burstGap && now.Sub(shown.Made) < burstLimit {
			p.record.Quiet = now.Add(burstGap)
		}
		p.record.Head, p.record.HeadSince = p.live.Head, now
	}
	if now.Before(p.record.Quiet) {
		p.again = sooner(p.again, until(p.record.Quiet))
		return nil, nil
	}
	standing, err := p.standing(ctx, shown.Targets)
	if err != nil {
		return nil, err
	}
	baseMoved := p.state.Tip != shown.Tip && p.state.Tip != shown.Base
	retry := !shown.RetryAt.IsZero() && now.After(shown.RetryAt)
	if shown.Head == p.live.Head && !shown.Stale && !baseMoved && !retry && standing == shown.Standing {
		p.again = sooner(p.again, until(shown.RetryAt))
		return nil, nil
	}
	trusted, err := p.trusted(ctx)
	if err != nil {
		return nil, err
	}
	fetched, err := p.fetch(ctx, p.branchRef(), pullRef(p.live.Number))
	if err == nil && fetched[1] != p.live.Head { // one of the two is a moment behind the other
		_, err = p.fetch(ctx, p.live.Head)
		p.again = sooner(p.again, 2*burstGap)
	}
	if err != nil {
		return nil, err
	}
	return &proposal{base: fetched[0], head: p.live.Head, offline: !trusted, watch: p.watch}, nil
}

// trusted reports whether the head may be dry-run: all who control it can write, or a writer asked.
func (p *pull) trusted(ctx context.Context) (bool, error) {
	if p.record.Trusted == p.live.Head {
		return true, nil
	}
	people := []string{p.live.Author}
	if p.live.HeadRepo != p.name {
		owner, _, _ := strings.Cut(p.live.HeadRepo, "/")
		pushers, err := p.store.Hint(ctx, p.hint(p.subject(), pusherHint))
		if err != nil || owner == "" {
			return false, err
		}
		people = distinct(slices.Concat(people, pushers, []string{owner}))
	}
	for _, login := range people {
		if access, err := p.forge.Access(ctx, login); err != nil || access < forge.Write {
			return false, err
		}
	}
	return true, nil
}

// mergedProposal returns the merge itself if it is held and differs from what was shown, so that
// there is a plan to approve.
func (p *pull) mergedProposal(ctx context.Context) (*proposal, error) {
	works, err := p.store.WorkOf(ctx, p.id, p.merge.Seq)
	shown := p.record.Preview
	if slices.ContainsFunc(works, func(w store.Work) bool {
		differs := shown.Clusters[w.Cluster].Fingerprint != p.merge.Fingerprints[w.Cluster] || shown.Unplannable
		return (w.State == release.Held && differs && (shown.Head != p.merge.After || shown.Base != p.merge.Before || shown.Made.Before(p.merge.Checked))) ||
			(w.State != release.Done && shown.Stale)
	}) {
		return &proposal{base: p.merge.Before, head: p.merge.After, landed: true}, err
	}
	return nil, err
}
