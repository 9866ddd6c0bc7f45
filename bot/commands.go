package bot

import (
	"context"
	"slices"
	"strings"

	"github.com/slipway-bot/slipway/internal/command"
	"github.com/slipway-bot/slipway/internal/forge"
	"github.com/slipway-bot/slipway/internal/release"
	"github.com/slipway-bot/slipway/internal/report"
	"github.com/slipway-bot/slipway/internal/store"
)

const help = `| Command | What it does |
|---|---|
| ´/slipway plan [COMMIT]´ | Plans again. With a commit, shows the plan of that direct push, and what holds it up. |
| ´/slipway approve [CLUSTER…] [COMMIT] [--destroy]´ | Approves the plan that is shown. ´--destroy´ covers protected changes too. |
| ´/slipway unapprove [CLUSTER…] [COMMIT]´ | Takes your approval back. |
| ´/slipway retry [NAME…]´ | Tries a failed or held rollout again. |
| ´/slipway rollback [NAME…]´ | Goes back to before this pull request's rollout, and pauses. |
| ´/slipway pause [NAME…]´, ´/slipway resume [NAME…]´ | Stops and restarts rollouts. |
| ´/slipway sync [NAME…]´ | Writes every object that differs from the branch, which mends drift. |

A name is a cluster, a target or the commit of a direct push. With no target, a command is for those of that push or of this pull request.`

// obey notes on u what a command does, or returns a refusal.
func (p *pull) obey(ctx context.Context, u *utterance, c command.Command) error {
	switch {
	case c.Fault != "":
		return refusal(c.Fault)
	case c.Verb == "help":
		if text := strings.ReplaceAll(help, "´", "`"); !slices.Contains(u.lines, text) {
			u.say("%s", text)
		}
		return nil
	case c.Verb == "approve":
		return p.approve(ctx, u, c)
	case c.Verb == "unapprove":
		return p.unapprove(ctx, u, c)
	}
	if err := p.mustWrite(ctx, u.by); err != nil {
		return err
	}
	if c.Verb == "plan" {
		return p.planAgain(ctx, u, c)
	}
	return p.steer(ctx, u, c)
}

func (p *pull) mustWrite(ctx context.Context, login string) error {
	access, err := p.forge.Access(ctx, login)
	if err == nil && access < forge.Write {
		return refuse("you cannot write to this repository")
	}
	return asRefusal(err)
}

func (p *pull) planAgain(ctx context.Context, u *utterance, c command.Command) error {
	push, rest, err := p.pushNamed(ctx, c.Names)
	shown := &p.record.Preview
	switch {
	case err != nil:
		return err
	case len(rest) > 0:
		return refuse("it takes no name but the commit of a direct push")
	case push != nil:
		return p.showPush(ctx, u, *push)
	case !p.record.Open && p.merge == nil:
		return refuse("this pull request is closed")
	}
	shown.Stale = true
	// A writer vouches for the commit that they could see, never for one pushed since.
	if shown.Head == p.live.Head && !u.at.Before(shown.HeadShown) {
		p.record.Trusted = shown.Head
	} else if trusted, err := p.trusted(ctx); err != nil {
		return err
	} else if !trusted && p.record.Open {
		return refuse("the newest commit was not shown yet; look at its diff, then ask again")
	}
	u.say("👍 Planning again. The plan's comment is edited in place, if anything differs.")
	return nil
}

// pushNamed picks out of names the commit of a direct push, if there is one.
func (p *pull) pushNamed(ctx context.Context, names []string) (push *store.Landing, rest []string, _ error) {
	for _, name := range names {
		if !command.IsCommit(name) || p.clusterNamed(name) != "" {
			rest = append(rest, name)
			continue
		}
		landing, err := p.store.LandingAt(ctx, p.id, strings.ToLower(name))
		switch {
		case err != nil:
			return nil, nil, err
		case push != nil:
			return nil, nil, refuse("name one commit at a time")
		case landing.Seq == 0:
			return nil, nil, refuse("no push that Slipway has seen ends at %s", report.Code(name))
		case landing.Pull != 0:
			return nil, nil, refuse("%s came with #%d, so comment there", report.Code(name), landing.Pull)
		}
		push = &landing
	}
	return push, rest, nil
}

// showPush answers with the plan of a direct push, which has no pull request of its own to show it.
func (p *pull) showPush(ctx context.Context, u *utterance, push store.Landing) error {
	works, err := p.store.WorkOf(ctx, p.id, push.Seq)
	if err != nil {
		return err
	}
	if u.reply.Subject != "" {
		return refuse("ask for one push's plan in a comment")
	}
	if !slices.ContainsFunc(works, func(w store.Work) bool { return w.State != release.Done }) {
		return refuse("that push has nothing left to roll out")
	}
	result, about, err := p.preview(ctx, proposal{base: push.Before, head: push.After, landed: true})
	if err != nil {
		return err
	}
	notices := []string{"This is the plan of a direct push."}
	if slices.ContainsFunc(works, func(w store.Work) bool { return w.State == release.Held }) {
		notices[0] += " To approve it, comment " + report.Code("/slipway approve "+report.Short(push.After)) + ", with `--destroy` for protected changes."
	}
	for _, work := range works {
		if len(work.Risks) > 0 {
			notices = append(notices, report.Code(work.Name)+" is held for:\n\n"+report.Block(work.Detail))
		} else if work.State == release.Failed {
			notices = append(notices, "❌ "+report.Code(work.Name)+" failed. Push a fix, or give its commit to `/slipway retry` or `/slipway rollback`.\n\n"+report.Block(work.Detail))
		}
	}
	u.reply.Subject, u.reply.Shows = push.Subject(), withHolds(about.Clusters, works)
	u.say("%s", strings.TrimPrefix(report.Markdown(result, report.Frame{Head: push.After, Base: push.Before, Notices: notices}), planMarker))
	return nil
}

// clusterNamed returns the repository's cluster of that name in any letter case, or "".
func (r *repo) clusterNamed(name string) string {
	if i := slices.IndexFunc(r.entry.Clusters, func(cluster string) bool { return strings.EqualFold(cluster, name) }); i >= 0 {
		return r.entry.Clusters[i]
	}
	return ""
}
