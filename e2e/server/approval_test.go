package server_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slipway-bot/slipway/internal/config"
	"github.com/slipway-bot/slipway/internal/forge"
	"github.com/slipway-bot/slipway/internal/report"
)

var oneApproval = approvals(config.Approvals{Count: 1})

func TestOnlyTheRightPeopleApproveTheRightPlan(t *testing.T) {
	onBoth(t, func(t *testing.T, host option) {
		s := newStory(t, host, func(s *story) {
			s.bot.Config.Clusters[1].Approvals.From = []string{s.name + "/platform", author}
		}).start()
		s.must(s.host.AddTeam(s.name+"/platform", writer, reader))
		s.edit("web", "web:1.0", "web:1.1", staging, production)
		pull := s.open()
		pull.planned("`production` needs 1 approval")
		s.status(pull.head, "approval", forge.Pending, "production needs 1 from "+s.name+"/platform")

		pull.ask(author, "/slipway approve", "one of the change's authors")
		pull.ask(reader, "/slipway approve", "cannot write")
		pull.ask(second, "/slipway approve", "that is for")
		pull.ask(writer, "/slipway aprove", "did you mean", "approve")
		pull.ask(writer, "/slipway approve prodution", "did you mean `production`")
		quoted := pull.say(writer, "> /slipway approve\n\n```\n/slipway approve\n```")
		pull.ask(writer, "/slipway help", "/slipway rollback")
		s.must(s.host.EditComment(s.repo, writer, quoted, "/slipway approve"))
		pull.ask(writer, "/slipway", "/slipway rollback")
		s.status(pull.head, "approval", forge.Pending, "")

		given := pull.say(writer, "Looks right.\r\n  /SlipWay  APPROVE \r\n")
		s.status(pull.head, "approval", forge.Success, "Approved by writer")
		reactions, err := s.host.Reactions(s.repo, given)
		s.expect(err == nil && slices.Equal(reactions, []forge.Reaction{forge.ThumbsUp}), "the reactions are %v (%v)", reactions, err)

		// A push that leaves production's changes alone keeps the approval; any other voids it.
		pull.push(author, func() { s.edit("old", "old:1.0", "old:1.1", staging) })
		s.status(pull.head, "approval", forge.Success, "")
		pull.push(author, func() { s.edit("web", "web:1.1", "web:6.6", production) })
		s.status(pull.head, "approval", forge.Pending, "")

		tip := pull.merge("rebase")
		pull.rolled("1 target held, 2 targets done", "not approved")
		s.status(tip, "rollout", forge.Pending, "held")
		s.runs("web", production, "1.0")
		pull.ask(writer, "/slipway approve production", "Approved for `production`")
		s.status(tip, "rollout", forge.Success, "3 targets done")
		s.runs("web", production, "6.6")
		s.holds(s.history("--repo", s.repo, "--cluster", production), "refused: you are one of", "author (approved by writer)", "update Deployment", report.Short(tip))
		s.expect(strings.Count(s.history(), "/slipway APPROVE")+strings.Count(s.history(), "/slipway approve production") == 1, "a command acted twice:\n%s", s.history())
	})
}

func TestReviewsCountAndCanBeTakenBack(t *testing.T) {
	onBoth(t, func(t *testing.T, host option) {
		s := newStory(t, host, oneApproval, func(s *story) { s.bot.Config.PollInterval = 2 * time.Second }).start()
		s.edit("web", "web:1.0", "web:1.1", production)
		pull := s.open()
		s.status(pull.head, "approval", forge.Pending, "")
		review := func(login string, approve bool) int64 {
			id, err := s.host.Review(s.repo, login, pull.number, approve)
			s.must(err)
			return id
		}
		approval := review(writer, true)
		s.status(pull.head, "approval", forge.Success, writer)
		s.must(s.host.Dismiss(s.repo, pull.number, approval))
		s.status(pull.head, "approval", forge.Pending, "")

		pull.ask(writer, "/slipway approve", "Approved")
		s.status(pull.head, "approval", forge.Success, writer)
		review(writer, false)
		s.status(pull.head, "approval", forge.Pending, "")

		pull.ask(writer, "/slipway approve", "Approved")
		s.status(pull.head, "approval", forge.Success, writer)
		pull.ask(writer, "/slipway unapprove", "taken back")
		s.status(pull.head, "approval", forge.Pending, "")

		// Whoever pushes becomes an author, and their approval stops counting.
		review(second, true)
		s.status(pull.head, "approval", forge.Success, second)
		pull.push(second, func() { s.write("README.md", "A note.\n") })
		s.status(pull.head, "approval", forge.Pending, "")
	})
}

func TestApprovalBeforeThePlanDoesNotCoverIt(t *testing.T) {
	s := newStory(t, oneApproval).start()
	s.edit("web", "web:1.0", "web:1.1", production)
	pull := s.open()
	s.status(pull.head, "approval", forge.Pending, "")
	s.bot.Kill()
	pull.push(author, func() { s.edit("web", "web:1.1", "web:6.6", production) })
	pull.say(writer, "/slipway approve")
	tip := pull.merge("squash")
	s.serve()
	pull.await(report.PlanMarker, "web:6.6", report.Short(tip), "needs 1 approval")
	pull.rolled("1 target held")
	s.runs("web", production, "1.0")
	pull.ask(writer, "/slipway approve", "Approved")
	s.reaches("web", production, "6.6")
}

func TestApprovedMergeCarriesNoUnapprovedOne(t *testing.T) {
	s := newStory(t, oneApproval).start()
	s.edit("web", "first-hidden", "second-hidden", production)
	sneaked := s.open()
	s.edit("web", "web:1.0", "web:1.1", production)
	s.edit("old", "old:1.0", "old:1.1", production)
	approved := s.open()
	sneaked.planned()
	approved.planned()
	approved.ask(writer, "/slipway approve", "Approved")
	sneaked.merge("squash")
	approved.planned("is **held**", "is approved by")
	approved.merge("merge")
	approved.rolled("1 target held, 1 target done", "pull request 1 is not approved")
	s.runs("web", production, "1.0")
	s.runs("old", production, "1.1")
	sneaked.ask(second, "/slipway approve", "Approved")
	approved.rolled("2 targets done")

	// Pushes that cancel out need nobody.
	s.edit("web", "web:1.1", "web:6.6", production)
	mistake := s.pushMain(author)
	s.status(mistake, "rollout", forge.Pending, "/slipway plan "+report.Short(mistake))
	s.edit("web", "web:6.6", "web:1.1", production)
	s.status(s.pushMain(author), "rollout", forge.Success, "")

	// A direct push is released from any pull request, once its plan is shown there.
	s.edit("web", "web:1.1", "web:1.2", production)
	direct := report.Short(s.pushMain(second))
	s.status(s.toMain(), "rollout", forge.Pending, "Held")
	approved.ask(writer, "/slipway approve "+direct, "has not been shown")
	approved.ask(writer, "/slipway plan "+direct, "web:1.2")
	approved.ask(second, "/slipway approve "+direct, "one of the change's authors")
	s.runs("web", production, "1.1")
	approved.ask(writer, "/slipway approve "+direct, "Approved")
	s.reaches("web", production, "1.2")
	s.lacks(s.history(), report.Short(mistake))
}

const claim = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\nspec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}\n---\n"

func TestRiskBeyondWhatWasShownIsHeld(t *testing.T) {
	s := newStory(t, oneApproval)
	s.edit("web", "apiVersion: v1\n", claim+"apiVersion: v1\n", staging)
	s.start()

	// A protected change needs --destroy even where there is no policy, and nothing else is written meanwhile.
	s.edit("web", claim, "", staging)
	s.edit("web", "web:1.0", "web:1.1", staging)
	pull := s.open()
	pull.planned("protected delete", "--destroy")
	pull.ask(author, "/slipway approve", "not its protected changes")
	pull.merge("squash")
	pull.rolled("held", "delete PersistentVolumeClaim")
	s.runs("web", staging, "1.0")
	pull.ask(author, "/slipway approve --destroy", "Approved")
	pull.rolled("1 target done", "deleted PersistentVolumeClaim")

	// An approved update that the cluster has since turned into a replacement waits for a new approval.
	s.edit("web", "first-hidden", "second-hidden", production)
	pull = s.open()
	pull.planned("1 to update")
	pull.ask(writer, "/slipway approve", "Approved")
	s.in(production, "patch", "secret/web", "-p", `{"immutable":true}`)
	pull.merge("squash")
	pull.rolled("held", "replace Secret")
	pull.ask(writer, "/slipway approve", "Approved")
	pull.rolled("1 target done", "replaced Secret")
}

func TestStrangersGetNoClusterUntilAWriterAsks(t *testing.T) {
	onBoth(t, func(t *testing.T, host option) {
		s := newStory(t, host).publish(false).serve().hook()
		s.in(staging, "set", "env", "deployment/web", "NOTE=live-only-value")
		s.in(staging, "set", "image", "deployment/web", "main=registry.example/live-only:9")
		s.in(staging, "create", "secret", "generic", "guessed", "--from-literal=key=right-guess")
		fork, err := s.host.Fork(s.repo, stranger)
		s.must(err)
		pull := &change{story: s}
		propose := func(old, replacement string) {
			s.edit("web", old, replacement, staging)
			pull.head = s.commit()
			s.git("push", "-q", s.host.PushURL(fork, stranger), "HEAD:refs/heads/theirs")
		}
		s.edit("web", "apiVersion: v1\n", "apiVersion: v1\nkind: Secret\nmetadata: {name: guessed}\nstringData: {key: right-guess}\n---\napiVersion: v1\n", staging)
		propose("web:1.0", "web:1.1")
		pull.number, err = s.host.OpenPull(s.repo, stranger, stranger+":theirs", "From a fork")
		s.must(err)
		s.lacks(pull.planned("No cluster was asked", "--- base", "web:1.1"), "--- live")
		s.status(pull.head, "plan", forge.Pending, "a writer must")

		pull.ask(stranger, "/slipway plan", "cannot write")
		pull.ask(writer, "/slipway plan", "Planning again")
		s.lacks(pull.planned("--- live", "hidden value", "its live values are not compared"), "live-only", "right-guess")
		propose("web:1.1", "web:1.2")
		pull.planned("No cluster was asked", "web:1.2")
	})
}

func TestGitHubMergeQueueAndReruns(t *testing.T) {
	s := newStory(t, onGitHub, oneApproval).start()
	s.edit("web", "web:1.0", "web:1.1", production)
	pull := s.open()
	s.lacks(pull.planned(), "web:by-hand")
	s.status(pull.head, "plan", forge.Success, "")
	s.in(production, "set", "image", "deployment/web", "main=registry.example/web:by-hand")
	s.must(s.github.Rerun(s.repo, writer, pull.head, "slipway/plan"))
	pull.planned("Edits in the cluster that the merge overwrites", "web:by-hand")

	s.edit("old", "old:1.0", "old:1.1", production)
	unapproved := s.open()
	unapproved.planned()
	group, err := s.github.Enqueue(s.repo, writer, unapproved.number)
	s.must(err)
	s.status(group, "approval", forge.Failure, "production needs 1")

	pull.ask(writer, "/slipway approve", "Approved")
	group, err = s.github.Enqueue(s.repo, writer, pull.number)
	s.must(err)
	s.status(group, "plan", forge.Success, "1 to update")
	s.status(group, "approval", forge.Success, "Approved by writer")
	s.status(pull.merge("merge"), "rollout", forge.Success, "")
	s.runs("web", production, "1.1")
}
