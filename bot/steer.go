package bot

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/slipway-bot/slipway/internal/command"
	"github.com/slipway-bot/slipway/internal/plan"
	"github.com/slipway-bot/slipway/internal/release"
	"github.com/slipway-bot/slipway/internal/report"
	"github.com/slipway-bot/slipway/internal/store"
)

// voteLife is how long a command waits for the other people that its cluster's policy asks for.
const voteLife = time.Hour

// steer records retry, rollback, pause, resume or sync as work, on each cluster whose policy it meets.
func (p *pull) steer(ctx context.Context, u *utterance, c command.Command) error {
	if !p.entry.RollsOut() {
		return refuse("Slipway only previews this repository")
	}
	push, names, err := p.pushNamed(ctx, c.Names)
	if err != nil {
		return err
	}
	works, err := p.steered(ctx, release.Kind(c.Verb), cmp.Or(push, p.merge), names)
	if err != nil {
		return err
	}
	authors, err := p.authorsOf(ctx, push)
	if err != nil {
		return err
	}
	var accepted []store.Work
	var voters []string
	for _, cluster := range slices.Sorted(maps.Keys(works)) {
		err := p.entitled(ctx, cluster, u.by, authors)
		if why, refused := errors.AsType[refusal](err); refused {
			p.refused(u, c.String(), cluster, why)
			continue
		} else if err != nil {
			return err
		}
		votes := p.vote(c.Verb, cluster, works[cluster], u)
		if missing := p.policy(cluster).Count - len(votes); missing > 0 {
			u.say("⏳ %s on %s needs the same command from %d more within an hour.", report.Code(c.String()), report.Code(cluster), missing)
			p.audit(u, c.String(), cluster, resultOK, "more people must give it")
			continue
		}
		accepted, voters = append(accepted, works[cluster]...), append(voters, votes...)
		u.say("👍 %s is accepted for %s on %s.", report.Code(c.String()), report.Plural(len(works[cluster]), "target"), report.Code(cluster))
		p.audit(u, c.String(), cluster, resultOK, "")
	}
	if len(accepted) > 0 {
		landing := store.Landing{Repo: p.id, Kind: release.Kind(c.Verb), Pull: p.live.Number, By: strings.Join(distinct(voters), ", ")}
		u.effects = append(u.effects, func(q store.Queries) error { return q.AddLanding(ctx, landing, accepted) })
	}
	return nil
}

// vote counts a person towards a command and returns all who have given it. Once they are enough, the count starts anew.
func (p *pull) vote(verb, cluster string, works []store.Work, u *utterance) (voters []string) {
	what := verb + " " + p.digest.Sum(works)
	same := func(v store.Vote) bool { return v.Command == what && v.Cluster == cluster }
	p.record.Votes = slices.DeleteFunc(p.record.Votes, func(v store.Vote) bool { return u.at.Sub(v.At) > voteLife || (same(v) && v.By == u.by) })
	p.record.Votes = append(p.record.Votes, store.Vote{Command: what, Cluster: cluster, By: u.by, At: u.at})
	for _, vote := range p.record.Votes {
		if same(vote) {
			voters = append(voters, vote.By)
		}
	}
	if len(voters) >= p.policy(cluster).Count {
		p.record.Votes = slices.DeleteFunc(p.record.Votes, same)
	}
	return voters
}

// steered returns, by cluster, the work that a command asks for: on the targets that it names or
// else on those of the push or, for nil, of the plan, and only on the clusters that it names, if any.
func (p *pull) steered(ctx context.Context, kind release.Kind, push *store.Landing, names []string) (map[string][]store.Work, error) {
	own := map[plan.Key]store.Work{}
	if push != nil {
		works, err := p.store.WorkOf(ctx, p.id, push.Seq)
		if err != nil {
			return nil, err
		}
		for _, work := range works {
			own[work.Key()] = work
		}
	} else {
		for _, key := range p.record.Preview.Targets {
			own[key] = store.Work{Place: p.place(key), Name: key.Path}
		}
	}
	chosen, clusters, err := p.choose(ctx, names, own)
	if err != nil {
		return nil, err
	}
	works := map[string][]store.Work{}
	for _, key := range slices.SortedFunc(maps.Keys(chosen), plan.Key.Compare) {
		work := store.Work{Place: p.place(key), Name: chosen[key].Name}
		if kind == release.Rollback {
			if work.From = own[key].From; !own[key].Started {
				continue
			}
		}
		if p.allows(key.Cluster) == nil && slices.Contains(p.state.Seeded, key.Cluster) && (len(clusters) == 0 || slices.Contains(clusters, key.Cluster)) {
			works[key.Cluster] = append(works[key.Cluster], work)
		}
	}
	switch {
	case len(works) > 0:
		return works, nil
	case kind == release.Rollback:
		return nil, refuse("nothing of this change is rolled out there")
	}
	return nil, refuse("this pull request has no target there; name one")
}

func (p *pull) choose(ctx context.Context, names []string, own map[plan.Key]store.Work) (chosen map[plan.Key]store.Work, clusters []string, _ error) {
	known := maps.Clone(own)
	if len(names) > 0 {
		targets, err := p.store.Targets(ctx, p.id)
		if err != nil {
			return nil, nil, err
		}
		for _, target := range targets {
			known[target.Key()] = store.Work{Place: target.Place, Name: target.Name}
		}
	}
	chosen = map[plan.Key]store.Work{}
	for _, name := range names {
		if cluster := p.clusterNamed(name); cluster != "" {
			clusters = append(clusters, cluster)
			continue
		}
		found, choices := false, slices.Clone(p.entry.Clusters)
		for key, work := range known {
			if choices = append(choices, work.Name); strings.EqualFold(work.Name, name) || strings.EqualFold(key.Path, strings.Trim(name, "/")) {
				chosen[key], found = work, true
			}
		}
		if !found {
			return nil, nil, unknownName("cluster or target", name, distinct(choices))
		}
	}
	if len(chosen) == 0 {
		chosen = own
	}
	return chosen, clusters, nil
}
