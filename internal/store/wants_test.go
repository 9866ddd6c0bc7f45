package store_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-bot/slipway/internal/store"
)

var job = store.Job{Kind: "cluster", Cluster: "staging"}

func (f fixture) begin(term time.Duration) (*store.Want, store.Lease) {
	f.Helper()
	want, lease, err := f.db.Begin(f.ctx, job.Name(), term)
	f.must(err)
	return want, lease
}

func TestAskDuringARunIsKept(t *testing.T) {
	eachDatabase(t, func(f fixture) {
		f.must(f.db.Want(f.ctx, job, job))
		same(f, got(f.db.Due(f.ctx)), []store.Job{job})
		same(f, got(f.db.Due(f.ctx)), nil)
		want, lease := f.begin(time.Hour)
		f.must(f.db.Want(f.ctx, job))
		same(f, got(f.db.Due(f.ctx)), nil)
		f.must(f.db.End(f.ctx, want, lease, 0))
		same(f, got(f.db.Due(f.ctx)), []store.Job{job})

		want, lease = f.begin(time.Hour)
		f.must(f.db.End(f.ctx, want, lease, time.Hour))
		same(f, got(f.db.Due(f.ctx)), nil)
		f.must(f.db.Want(f.ctx, job))
		want, lease = f.begin(time.Hour)
		f.must(f.db.End(f.ctx, want, lease, 0))
		same(f, got(f.db.Due(f.ctx)), nil)
	})
}

func TestOneRunAtATime(t *testing.T) {
	eachDatabase(t, func(f fixture) {
		f.must(f.db.Want(f.ctx, job))
		var runs atomic.Int32
		var group errgroup.Group
		for range 10 {
			group.Go(func() error {
				want, _, err := f.db.Begin(f.ctx, job.Name(), time.Hour)
				if want != nil {
					runs.Add(1)
				}
				return err
			})
		}
		f.must(group.Wait())
		same(f, runs.Load(), 1)
	})
}

func TestLostLeaseCommitsNothing(t *testing.T) {
	eachDatabase(t, func(f fixture) {
		f.must(f.db.Want(f.ctx, job))
		want, lost := f.begin(time.Millisecond)
		time.Sleep(10 * time.Millisecond)
		_, held := f.begin(time.Hour)

		ctx := store.WithLease(f.ctx, lost)
		_, spendErr := f.db.Spend(ctx, "app", 1, time.Hour)
		for _, err := range []error{
			f.db.Tx(ctx, func(q store.Queries) error { return q.PutTargets(ctx, store.Target{Place: web}) }),
			f.db.End(f.ctx, want, lost, 0), spendErr,
		} {
			same(f, errors.Is(err, store.ErrLeaseLost), true)
		}
		same(f, got(f.db.Targets(f.ctx, repo)), nil)
		f.must(f.db.Renew(f.ctx, held))
	})
}

func TestFrozenTransactionDelaysNoOtherJob(t *testing.T) {
	t.Parallel()
	f, other := newFixture(t, got(postgres.NewDatabase(t.Context()))), store.Job{Kind: "poll"}
	f.must(f.db.Want(f.ctx, job, other))
	f.must(f.db.Tx(f.ctx, func(q store.Queries) error {
		f.must(q.Want(f.ctx, job))
		ctx, cancel := context.WithTimeout(f.ctx, 8*time.Second)
		defer cancel()
		due, err := f.db.Due(ctx)
		same(f, due, []store.Job{other})
		return err
	}))
}

func TestAnAskFromWithinKeepsTheWebhooksDelivery(t *testing.T) {
	eachDatabase(t, func(f fixture) {
		job := store.Job{Kind: "branch", Repo: repo}
		for _, delivery := range []string{"first", "second"} {
			f.must(f.db.Want(f.ctx, store.Job{Kind: job.Kind, Repo: repo, Delivery: delivery, Received: time.Now()}))
		}
		f.must(f.db.Want(f.ctx, job))
		same(f, got(f.db.Due(f.ctx))[0].Delivery, "second")
	})
}
