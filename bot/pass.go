package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-bot/slipway/differ"
	"github.com/slipway-bot/slipway/internal/kube"
	"github.com/slipway-bot/slipway/internal/object"
	"github.com/slipway-bot/slipway/internal/plan"
	"github.com/slipway-bot/slipway/internal/queue"
	"github.com/slipway-bot/slipway/internal/release"
	"github.com/slipway-bot/slipway/internal/rollout"
	"github.com/slipway-bot/slipway/internal/store"
)

// patience is how long a pass waits for a replaced object to go before it lets other targets have their turn.
const patience = 5 * time.Second

func (p *pass) client() *kube.Client { return p.clients[identity{p.cluster, p.entry.Impersonate}] }

func (p *pass) where(keep func(*track) bool) []*track {
	return slices.DeleteFunc(slices.Clone(p.tracks), func(t *track) bool { return !keep(t) })
}

// active returns the tracks that are still on their way in this pass.
func (p *pass) active() []*track {
	return p.where(func(t *track) bool { return t.Run && !t.move.Idle })
}

func movesOf(tracks []*track) (moves []*plan.Move) {
	for _, t := range tracks {
		moves = append(moves, t.move)
	}
	return moves
}

// run writes what the running targets lack, looks once at their health, and prunes for the healthy.
func (p *pass) run(ctx context.Context) error {
	running := p.where(func(t *track) bool { return t.Run })
	if len(running) == 0 {
		return nil
	}
	if err := p.prepare(ctx, running); err != nil {
		return err
	}
	p.stopFaulty(p.active())
	// A target that only waits for its health costs no more than that look.
	if err := p.checkHealth(ctx); err != nil || len(p.active()) == 0 {
		return err
	}
	site, err := p.diff(ctx)
	if err != nil {
		return err
	}
	run := &rollout.Rollout{Cluster: p.client(), Options: site.Options, Journal: p, Patience: patience}
	if err := run.Write(ctx, p.admit()); err != nil {
		return err
	}
	p.stopFaulty(p.active())
	if err := p.noteWritten(ctx); err != nil {
		return err
	}
	if err := p.checkHealth(ctx); err != nil {
		return err
	}
	if err := run.Prune(ctx, movesOf(p.active())); err != nil {
		return err
	}
	p.stopFaulty(p.active())
	return p.finish(ctx)
}

// diff plans the active targets, knowing what the others have and will have.
func (p *pass) diff(ctx context.Context) (site plan.Site, _ error) {
	if err := p.prepare(ctx, p.where(func(t *track) bool { return t.move == nil })); err != nil {
		return site, err
	}
	if err := errors.Join(p.recall(ctx), p.spare(ctx, p.active())); err != nil {
		return site, err
	}
	site = p.site(p.cluster, false) // no diff is shown from here
	ledger := site.Owners
	site.Owners = func(ctx context.Context, moves []*plan.Move, sweeping bool) ([]plan.Claim, error) {
		claims, err := ledger(ctx, moves, sweeping)
		for _, t := range p.tracks {
			claims = append(claims, t.spared...)
		}
		return claims, err
	}
	return site, plan.Diff(ctx, site, movesOf(p.tracks))
}

// admit returns the moves that may be written: those with no error and no change beyond what was
// approved. Of any other, only a replacement that has begun goes on.
func (p *pass) admit() (moves []*plan.Move) {
	for _, t := range p.active() {
		begun := &plan.Move{Target: t.move.Target}
		risks, lines := release.Risks{}, map[string]string{}
		for _, item := range t.move.Items {
			if item.Change == nil || item.Err != nil {
				continue
			}
			if p.resumeReplacement(t, item) {
				begun.Items = append(begun.Items, item)
			} else if risk := riskOf(*item.Change); risk > release.Routine {
				key := t.RiskKey(item.ID.Key())
				risks[key], lines[key] = risk, strings.TrimSuffix(fmt.Sprintf("%s %s: %s", item.Change.Action, item.ID, item.Change.Reason), ": ")
			}
		}
		goal, uncovered := t.goal(), t.Uncovered(risks)
		if p.stopFaulty([]*track{t}); !t.move.Idle && len(uncovered) > 0 {
			var detail []string
			for key := range uncovered {
				detail = append(detail, lines[key])
			}
			slices.Sort(detail)
			goal.State, goal.Detail, goal.Risks, t.move.Idle = release.Held, strings.Join(detail, "\n"), uncovered, true
		}
		if t.move.Idle {
			moves = append(moves, begun)
		} else {
			goal.State, goal.Detail, goal.Started = release.Rolling, "", true
			moves = append(moves, t.move)
		}
	}
	return moves
}

func riskOf(change differ.Change) release.Risk {
	switch {
	case change.Protected:
		return release.Protected
	case change.Action == differ.Replace || change.Action == differ.Delete:
		return release.Destructive
	}
	return release.Routine
}

// resumeReplacement reports whether an item finishes a recorded replacement, and gives it what that carried over.
func (p *pass) resumeReplacement(t *track, item *plan.Item) bool {
	row, step := t.rows[item.ID], item.Change.Step
	if row.Replacing == "" || step.Manifest == nil {
		return false
	}
	if item.Change.Action != differ.Create {
		return string(step.Live.GetUID()) == row.Replacing && row.Digest == p.digest.Object(item.Pair.After)
	}
	if row.Replicas != nil && replicasOf(step.Manifest) == nil {
		_ = unstructured.SetNestedField(step.Manifest.Object, *row.Replicas, "spec", "replicas") // the dry-run has read spec as a map
	}
	return true
}

func replicasOf(o *unstructured.Unstructured) *int64 {
	if count, ok := object.ParsePath("spec.replicas").Get(o.Object).(int64); ok {
		return &count
	}
	return nil
}

// stopFaulty ends the pass for the tracks that have an error. Only one that may pass is tried again.
func (p *pass) stopFaulty(tracks []*track) {
	for _, t := range tracks {
		err := t.move.Err()
		if err == nil {
			continue
		}
		goal := t.goal()
		t.move.Idle, goal.State, goal.Detail = true, release.Failed, err.Error()
		if t.move.Transient() {
			goal.Failures++
			goal.State, goal.RetryAt = release.Retrying, time.Now().Add(queue.Backoff(goal.Failures))
		}
	}
}

// noteWritten brings the ledger up to the goal for the objects that needed no write.
func (p *pass) noteWritten(ctx context.Context) error {
	var changes entries
	for _, t := range p.active() {
		goal := t.goal()
		if goal.Written {
			continue
		}
		for _, o := range t.move.After {
			row := p.newRow(t.move.Target, o, goal.To.Commit)
			old := t.rows[row.ID()]
			if row.Born = old.Born; old.Digest != row.Digest || old.Phase != "" {
				row.Phase = store.Written
			} else if old.Prunable == row.Prunable {
				continue
			}
			changes.set(t, row)
		}
		goal.Written, goal.Replacing, goal.Since, goal.Failures = true, false, time.Now(), 0
	}
	return p.record(ctx, changes)
}

// checkHealth ends the pass for the written tracks that are not healthy.
func (p *pass) checkHealth(ctx context.Context) error {
	var changes entries
	timeout := p.config.Cluster(p.cluster).HealthTimeout
	for _, t := range p.active() {
		goal := t.goal()
		if !goal.Written || t.healthy {
			continue
		}
		written := slices.DeleteFunc(slices.Clone(t.move.After), func(o *unstructured.Unstructured) bool { return t.rows[object.Of(o)].Phase == "" })
		ailments := rollout.Check(ctx, p.client(), written)
		if err := errors.Join(ctx.Err(), queue.Guard(ctx)); err != nil {
			return err
		}
		t.healthy, t.move.Idle = len(ailments) == 0, len(ailments) > 0
		switch failed := slices.ContainsFunc(ailments, func(a rollout.Ailment) bool { return a.Failed }); {
		case t.healthy:
			for _, o := range written {
				row := t.rows[object.Of(o)]
				row.Phase = ""
				changes.set(t, row)
			}
		case failed || time.Since(goal.Since) > timeout:
			goal.State, goal.Detail = release.Failed, rollout.Describe(ctx, p.client(), ailments, t.move.After, p.public(ctx))
			if !failed {
				goal.Detail = fmt.Sprintf("not healthy after %s\n%s", timeout, goal.Detail)
			}
		default:
			goal.State, goal.Detail = release.Rolling, "waiting for health"
		}
	}
	return p.record(ctx, changes)
}

// finish completes the goals whose prunes are done, and lets go of the rows that have left them.
func (p *pass) finish(ctx context.Context) error {
	var changes entries
	for _, t := range p.active() {
		if t.move.PrunesWait {
			t.goal().State, t.goal().Detail = release.Healthy, "its deletions wait until every target of the cluster renders again"
			continue
		}
		rendered := byID(t.move.After)
		for id, row := range t.rows {
			if slices.ContainsFunc(t.spared, func(c plan.Claim) bool { return c.ID == id }) {
				if t.goal().Rollback {
					t.goal().Did = did(t.goal().Did, fmt.Sprintf("left %s as it is, since it is older than what is rolled back", id))
				}
				continue
			}
			if rendered[id] != nil {
				continue
			}
			changes.remove(t, id)
			// An object that moves to a target which has not rolled out yet must not be forgotten on the way.
			for _, heir := range p.tracks {
				if _, has := heir.rows[id]; !has && slices.ContainsFunc(heir.move.After, func(o *unstructured.Unstructured) bool { return o.GetName() == id.Name && object.Of(o) == id }) {
					row.Place = heir.Place
					changes.set(heir, row)
				}
			}
		}
		log(ctx).Info("rolled out", "repo", p.id, "pull", p.landings[t.goal().Seq].Pull, "target", t.name, "commit", t.goal().To.Commit)
		t.Finish()
	}
	return p.record(ctx, changes)
}
