package bot

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-bot/slipway/internal/command"
	"github.com/slipway-bot/slipway/internal/forge"
	"github.com/slipway-bot/slipway/internal/release"
	"github.com/slipway-bot/slipway/internal/report"
	"github.com/slipway-bot/slipway/internal/store"
	"github.com/slipway-bot/slipway/internal/suggest"
)

// approve records an approval for each cluster that needs one and takes this person's.
func (p *pull) approve(ctx context.Context, u *utterance, c command.Command) error {
	if err := p.mustWrite(ctx, u.by); err != nil {
		return err
	}
	subject, push, clusters, err := p.approvalScope(ctx, c)
	if err != nil {
		return err
	}
	consent, err := p.store.Consent(ctx, p.id, subject)
	switch {
	case err != nil:
		return err
	case push != nil && len(consent.Shown) == 0:
		return refuse("its plan has not been shown; comment %s first", report.Code("/slipway plan "+report.Short(push.After)))
	case push == nil && !p.record.Open && p.live.MergeCommit == "":
		return refuse("this pull request is closed")
	case push == nil && (p.record.Preview.Unplannable || (p.record.Preview.Head == "" && len(consent.Shown) == 0)):
		return refuse("no plan is shown yet; approve once there is one")
	}
	asking := slices.DeleteFunc(slices.Sorted(maps.Keys(consent.Shown)), func(cluster string) bool {
		return !p.asksApproval(cluster, consent.Shown[cluster]) || (len(clusters) > 0 && !slices.Contains(clusters, cluster))
	})
	if len(asking) == 0 {
		u.say("👍 Nothing there needs an approval.")
		return nil
	}
	authors, err := p.authorsOf(ctx, push)
	if err != nil {
		return err
	}
	action := c.String()
	if u.review != 0 {
		action = reviewAction
	}
	for _, cluster := range asking {
		shown := consent.Shown[cluster]
		err := p.entitled(ctx, cluster, u.by, append(authors, consent.Authors...))
		if err == nil && u.at.Before(shown.At) {
			err = refuse("it was given before the present plan was shown; read that and approve again")
		}
		if why, refused := errors.AsType[refusal](err); refused {
			p.refused(u, action, cluster, why)
			continue
		} else if err != nil {
			return err
		}
		u.effects = append(u.effects, func(q store.Queries) error {
			return q.EditConsent(ctx, p.id, subject, func(now *release.Consent) {
				if now.Authors = distinct(append(now.Authors, authors...)); now.Shown[cluster].At.Equal(shown.At) {
					now.Approve(cluster, u.by, c.Destroy, u.review)
				}
			})
		})
		if p.audit(u, action, cluster, resultOK, ""); push != nil {
			u.audit[len(u.audit)-1].Commit = push.After
		}
		if !c.Destroy && slices.Contains(slices.Collect(maps.Values(shown.Risks)), release.Protected) {
			u.say("👍 Approved for %s, but not its protected changes: they need `--destroy`.", report.Code(cluster))
		} else {
			u.say("👍 Approved for %s.", report.Code(cluster))
		}
	}
	return nil
}

// approvalScope reads what an approval is about: this pull request or a direct push, on some clusters or all.
func (p *pull) approvalScope(ctx context.Context, c command.Command) (subject string, push *store.Landing, clusters []string, _ error) {
	push, names, err := p.pushNamed(ctx, c.Names)
	if err != nil {
		return "", nil, nil, err
	}
	for _, name := range names {
		cluster := p.clusterNamed(name)
		if cluster == "" {
			return "", nil, nil, unknownName("cluster", name, p.entry.Clusters)
		}
		clusters = append(clusters, cluster)
	}
	if push != nil {
		return push.Subject(), push, clusters, nil
	}
	return p.subject(), nil, clusters, nil
}

func unknownName(what, name string, choices []string) error {
	if near := suggest.Nearest(name, choices); near != "" {
		return refuse("%s is no %s of this repository; did you mean %s", report.Code(name), what, report.Code(near))
	}
	return refuse("%s is no %s of this repository", report.Code(name), what)
}

// authorsOf lists the authors of a direct push or, for nil, of the pull request.
func (p *pull) authorsOf(ctx context.Context, push *store.Landing) (authors []string, _ error) {
	if push == nil {
		return p.authors(ctx)
	}
	for _, commit := range push.Commits {
		heard, err := p.store.Hint(ctx, p.hint(store.PushSubject(commit), pusherHint))
		known, forgeErr := p.forge.PushAuthors(ctx, p.entry.Branch, commit)
		if err := errors.Join(err, forgeErr); err != nil && !errors.Is(err, forge.ErrNotFound) {
			return nil, err
		}
		authors = slices.Concat(authors, heard, known)
	}
	return authors, nil
}

// entitled returns a refusal unless a writer counts towards a cluster's policy.
func (p *pull) entitled(ctx context.Context, cluster, login string, authors []string) error {
	policy := p.config.Cluster(cluster).Approvals
	if policy.Count > 0 && !policy.AllowAuthor && slices.Contains(authors, login) {
		return refuse("you are one of the change's authors")
	}
	if len(policy.From) == 0 || slices.Contains(policy.From, login) {
		return nil
	}
	var unsure error
	for _, team := range policy.From {
		if strings.Contains(team, "/") {
			member, err := p.forge.InTeam(ctx, team, login)
			if member {
				return nil
			}
			unsure = errors.Join(unsure, err)
		}
	}
	if unsure != nil {
		return asRefusal(unsure)
	}
	return refuse("that is for %s", codes(policy.From))
}

// asRefusal turns the forge's lasting refusal to answer into the command's, so that it blocks no later one.
func asRefusal(err error) error {
	if errors.Is(err, forge.ErrRefused) || errors.Is(err, forge.ErrNotFound) {
		return refuse("your rights could not be checked: %s", report.Code(err.Error()))
	}
	return err
}

func (p *pull) unapprove(ctx context.Context, u *utterance, c command.Command) error {
	subject, _, clusters, err := p.approvalScope(ctx, c)
	if err == nil {
		p.withdraw(ctx, u, subject, c.String(), func(a release.Approval) bool { return len(clusters) == 0 || slices.Contains(clusters, a.Cluster) })
		u.say("👍 Any approval of yours is taken back. What has rolled out stays.")
	}
	return err
}

// withdraw takes back those of a person's approvals that match.
func (p *pull) withdraw(ctx context.Context, u *utterance, subject, action string, match func(release.Approval) bool) {
	p.audit(u, action, "", resultOK, "")
	u.effects = append(u.effects, func(q store.Queries) error {
		return q.EditConsent(ctx, p.id, subject, func(c *release.Consent) {
			c.Withdraw(func(a release.Approval) bool { return a.By == u.by && match(a) })
		})
	})
}
