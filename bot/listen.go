package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-bot/slipway/internal/command"
	"github.com/slipway-bot/slipway/internal/forge"
	"github.com/slipway-bot/slipway/internal/queue"
	"github.com/slipway-bot/slipway/internal/release"
	"github.com/slipway-bot/slipway/internal/report"
	"github.com/slipway-bot/slipway/internal/store"
)

// utterance is one comment or review, with all that follows from it. That is stored at once, so it acts once.
type utterance struct {
	by      string
	at      time.Time
	review  int64
	reply   store.Reply
	lines   []string
	audit   []*store.Entry
	effects []func(store.Queries) error
}

func (u *utterance) say(format string, args ...any) {
	u.lines = append(u.lines, fmt.Sprintf(format, args...))
}

// refusal is a command's reason for doing nothing, as Markdown.
type refusal string

func (r refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// listen acts on the comments and reviews that are new, in the order in which they were given.
func (p *pull) listen(ctx context.Context) (err error) {
	if p.comments, err = p.forge.Comments(ctx, p.live.Number); err != nil {
		return err
	}
	var reviews []forge.Review
	if slices.ContainsFunc(p.entry.Clusters, func(cluster string) bool { return p.asksApproval(cluster, p.record.Preview.Clusters[cluster]) }) {
		if reviews, err = p.forge.Reviews(ctx, p.live.Number); err != nil {
			return err
		}
	}
	slices.SortFunc(reviews, func(a, b forge.Review) int { return a.Submitted.Compare(b.Submitted) })
	for _, comment := range p.comments {
		for ; len(reviews) > 0 && reviews[0].Submitted.Before(comment.Created); reviews = reviews[1:] {
			if err := p.hearReview(ctx, reviews[0]); err != nil {
				return err
			}
		}
		if err := p.hearComment(ctx, comment); err != nil {
			return err
		}
	}
	for _, review := range reviews {
		if err := p.hearReview(ctx, review); err != nil {
			return err
		}
	}
	return nil
}

// predates reports whether something was said before this store knew the repository, or while the
// pull request went into another branch. It was meant for another Slipway, or has been given up.
func (p *pull) predates(said time.Time) bool {
	return said.Before(p.state.FirstSeen.Add(-10*time.Second)) || said.Before(p.record.Elsewhere)
}

func (p *pull) hearComment(ctx context.Context, comment forge.Comment) error {
	if comment.ID <= p.record.LastComment {
		return nil
	}
	p.record.LastComment = comment.ID
	if comment.Bot || comment.Updated.After(comment.Created) || p.predates(comment.Created) {
		return nil
	}
	commands := command.Parse(comment.Body)
	if len(commands) == 0 {
		return nil
	}
	u := &utterance{by: comment.Author, at: comment.Created, reply: store.Reply{To: comment.ID}}
	for _, c := range commands {
		entries := len(u.audit)
		err := p.obey(ctx, u, c)
		if why, refused := errors.AsType[refusal](err); refused {
			p.refused(u, c.String(), "", why)
		} else if err != nil {
			return err
		} else if len(u.audit) == entries {
			p.audit(u, c.String(), "", resultOK, "")
		}
	}
	return p.conclude(ctx, u)
}

func (p *pull) refused(u *utterance, action, cluster string, why refusal) {
	u.reply.Refused = true
	if cluster == "" {
		u.say("❌ %s was refused: %s.", report.Code(action), why)
	} else {
		u.say("❌ %s was refused for %s: %s.", report.Code(action), report.Code(cluster), why)
	}
	p.audit(u, action, cluster, resultRefused, strings.ReplaceAll(string(why), "`", ""))
}

func (p *pull) audit(u *utterance, action, cluster, result, detail string) {
	u.audit = append(u.audit, &store.Entry{
		Repo: p.id, Pull: p.live.Number, Cluster: cluster, Who: u.by, Action: action[:min(len(action), 300)],
		Commit: p.record.Preview.Head, Result: result, Detail: detail,
	})
}

// hearReview treats an approving review as /slipway approve, and takes approvals back on its
// dismissal or a request for changes.
func (p *pull) hearReview(ctx context.Context, review forge.Review) error {
	verdict := fmt.Sprint(review.ID, review.Approves, review.Dismissed)
	if review.Bot || p.record.Reviews[review.Author] == verdict {
		return nil
	}
	if p.record.Reviews == nil {
		p.record.Reviews = map[string]string{}
	}
	p.record.Reviews[review.Author] = verdict
	u := &utterance{by: review.Author, at: review.Submitted, review: review.ID, reply: store.Reply{To: review.ID, Review: true}}
	switch {
	case p.predates(review.Submitted):
	case review.Dismissed:
		p.withdraw(ctx, u, p.subject(), "dismissal of a review", func(a release.Approval) bool { return a.Review != 0 })
	case !review.Approves:
		p.withdraw(ctx, u, p.subject(), "request for changes", func(release.Approval) bool { return true })
	default:
		err := p.approve(ctx, u, command.Command{Verb: "approve"})
		if why, refused := errors.AsType[refusal](err); refused {
			p.refused(u, reviewAction, "", why)
		} else if err != nil {
			return err
		}
	}
	if !u.reply.Refused { // the plan's comment shows it
		u.lines = nil
	}
	return p.conclude(ctx, u)
}

const reviewAction = "approval by review"

func (p *pull) conclude(ctx context.Context, u *utterance) error {
	if len(u.lines) > 0 {
		u.reply.Text = fmt.Sprintf("To %s:\n\n%s\n", report.Code(u.by), strings.Join(u.lines, "\n\n"))
		p.record.Replies = append(p.record.Replies, u.reply)
	}
	return p.save(ctx, func(q store.Queries) error {
		for _, effect := range u.effects {
			if err := effect(q); err != nil {
				return err
			}
		}
		return q.Audit(ctx, u.audit...)
	}, p.rolloutJobs()...)
}

// reply posts the answers that are stored. One that a crashed run has posted is found by its marker.
func (p *pull) reply(ctx context.Context) error {
	for len(p.record.Replies) > 0 {
		reply, reaction := p.record.Replies[0], forge.ThumbsUp
		if reply.Refused {
			reaction = forge.Confused
		}
		if err := queue.Guard(ctx); err != nil {
			return err
		}
		if !reply.Review {
			if err := p.forge.React(ctx, reply.To, reaction); err != nil && !errors.Is(err, forge.ErrNotFound) && !errors.Is(err, forge.ErrRefused) {
				return err
			}
		}
		marker := fmt.Sprintf("<!-- slipway:reply %d %t -->\n", reply.To, reply.Review)
		at, err := p.post(ctx, marker, marker+reply.Text, true)
		if err != nil {
			return err
		}
		delete(p.record.Posted, marker)
		p.record.Replies = p.record.Replies[1:]
		err = p.save(ctx, func(q store.Queries) error {
			if reply.Subject == "" {
				return nil
			}
			return q.EditConsent(ctx, p.id, reply.Subject, func(c *release.Consent) { c.Show(reply.Shows, at) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}
