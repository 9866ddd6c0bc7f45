package store_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/slipway-bot/slipway/internal/plan"
	"github.com/slipway-bot/slipway/internal/release"
	"github.com/slipway-bot/slipway/internal/store"
)

var web = store.Place{Repo: repo, Cluster: "staging", Path: "apps/web"}

func TestPullsPlansAndHints(t *testing.T) {
	eachDatabase(t, func(f fixture) {
		open, closed := store.Pull{Repo: repo, Number: 1, Open: true, Head: "a"}, store.Pull{Repo: repo, Number: 2}
		for _, pull := range []store.Pull{{Repo: repo, Number: 2, Open: true}, open, closed} {
			f.must(f.db.PutPull(f.ctx, pull))
		}
		same(f, got(f.db.OpenPulls(f.ctx, repo)), []store.Pull{open})
		same(f, got(f.db.Pull(f.ctx, repo, 3)), store.Pull{Repo: repo, Number: 3})

		same(f, got(f.db.Plan(f.ctx, repo, "pull/1")), nil)
		f.must(f.db.PutPlan(f.ctx, repo, "pull/1", &plan.Plan{Error: "first"}))
		f.must(f.db.PutPlan(f.ctx, repo, "pull/1", &plan.Plan{Error: "second"}))
		same(f, got(f.db.Plan(f.ctx, repo, "pull/1")).Error, "second")

		hint := store.Hint{Repo: repo, Name: "pusher"}
		f.together(4, func(_ int, q store.Queries) error { return q.AddHint(f.ctx, hint, "author") })
		same(f, got(f.db.Hint(f.ctx, hint)), []string{"author"})
		f.must(f.db.DropHint(f.ctx, hint))
		same(f, got(f.db.Hint(f.ctx, hint)), nil)

		same(f, got(f.db.Pin(f.ctx, "key", "first"))+got(f.db.Pin(f.ctx, "key", "second")), "firstfirst")
	})
}

func TestLandingsAndWork(t *testing.T) {
	eachDatabase(t, func(f fixture) {
		f.together(8, func(i int, q store.Queries) error {
			return q.AddLanding(f.ctx, store.Landing{Repo: repo, Kind: release.Push, After: fmt.Sprint("abc", i, "def")}, []store.Work{{Place: web}})
		})
		works := got(f.db.Unfinished(f.ctx, repo))
		same(f, []int64{works[0].Seq, works[7].Seq}, []int64{1, 8})
		works[0].State = release.Done
		f.must(f.db.PutWorks(f.ctx, works[:1]))
		same(f, got(f.db.FinishedSince(f.ctx, web, 0)), works[:1])
		same(f, len(got(f.db.UnfinishedLandings(f.ctx, repo))), 7)

		f.must(f.db.AddNews(f.ctx, repo, 2, -1))
		news := got(f.db.LandingsWithNews(f.ctx, repo))
		same(f, []int64{news[0].News, news[1].Seq}, []int64{2, 3})

		f.must(f.db.Attribute(f.ctx, repo, "abc3def", 12))
		same(f, got(f.db.LandingAt(f.ctx, repo, "ABC3")), got(f.db.LandingsOf(f.ctx, repo, 12))[0])
	})
}

func TestLedgerAndTargetsInBulk(t *testing.T) {
	eachDatabase(t, func(f fixture) {
		var rows []store.Row
		var names []string
		for i := range 250 {
			names = append(names, fmt.Sprint("name-", i))
			rows = append(rows, store.Row{Place: web, Kind: "ConfigMap", Name: names[i]})
		}
		f.must(f.db.PutRows(f.ctx, rows))
		same(f, len(got(f.db.LedgerNamed(f.ctx, web.Cluster, names))), 250)
		f.must(f.db.DropRows(f.ctx, rows[1:]))

		again := rows[0]
		again.Digest = "last"
		f.must(f.db.PutRows(f.ctx, []store.Row{rows[0], again}))
		same(f, got(f.db.WholeLedger(f.ctx, web.Cluster)), []store.Row{again})

		f.must(f.db.PutTargets(f.ctx, store.Target{Place: web}, store.Target{Place: web, Name: "last"}))
		same(f, got(f.db.TargetsAt(f.ctx, repo, []plan.Key{web.Key()}))[web.Key()].Name, "last")
		f.must(f.db.DropTarget(f.ctx, web))
		same(f, got(f.db.Targets(f.ctx, repo)), nil)
	})
}

func TestAnyNameCanBeStored(t *testing.T) {
	eachDatabase(t, func(f fixture) {
		long := ""
		for range 400 {
			long += rand.Text()
		}
		for _, name := range []string{"a\x00b", "caf\xe9", "'; --", long} {
			row := store.Row{Place: web, Kind: "ConfigMap", Name: name}
			row.Path += name[:3]
			f.must(f.db.PutRows(f.ctx, []store.Row{row}))
			stored := got(f.db.Ledger(f.ctx, repo, web.Cluster, []string{row.Path}))
			same(f, stored[0].Name, strings.ToValidUTF8(name, "\ufffd"))
			same(f, got(f.db.LedgerNamed(f.ctx, web.Cluster, []string{name})), stored)
			f.must(f.db.DropRows(f.ctx, stored))
			same(f, got(f.db.WholeLedger(f.ctx, web.Cluster)), nil)
		}
	})
}

func TestHistory(t *testing.T) {
	eachDatabase(t, func(f fixture) {
		first, second := &store.Entry{Repo: repo, Pull: 1, Rollout: 1, Detail: "\x00"}, &store.Entry{Repo: "forge/acme/de_loy", Cluster: "staging", Rollout: 2}
		f.must(f.db.Audit(f.ctx, first, second))
		first.Result = "ok"
		f.must(f.db.Audit(f.ctx, first))
		for filter, want := range map[store.Filter][]store.Entry{
			{}: {*second, *first}, {Limit: 1}: {*second}, {Before: second.ID}: {*first}, {Repo: repo}: {*first}, {Repo: "acme/de_loy"}: {*second},
			{Pull: 1}: {*first}, {Cluster: "staging"}: {*second}, {FirstRollout: 2}: {*second}, {LastRollout: 1}: {*first},
		} {
			same(f, got(f.db.History(f.ctx, filter)), want)
		}
	})
}
