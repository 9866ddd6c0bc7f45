package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"github.com/slipway-bot/slipway/internal/store"
)

// A lease is renewed long before its term ends. Its holder stops acting on it after trust, which
// leaves a request that is on its way the rest of the term to land.
const (
	term    = 15 * time.Second
	trust   = 10 * time.Second
	renewal = 2 * time.Second
)

type guardKey struct{}

// Guard returns an error unless the job under ctx still has the sole right to act. Ask it right
// before a write that the database cannot fence, since the process may have been frozen.
func Guard(ctx context.Context) error {
	if renewed, ok := ctx.Value(guardKey{}).(*atomic.Pointer[time.Time]); ok && time.Since(*renewed.Load()) > trust {
		return store.ErrLeaseLost
	}
	return nil
}

// Work runs the job that a ticket names, if it is due and not running elsewhere.
func (q *Queue) Work(ctx context.Context, job *river.Job[ticket]) error {
	var renewed atomic.Pointer[time.Time]
	renewed.Store(new(time.Now()))
	want, lease, err := q.store.Begin(ctx, job.Args.Name, term)
	if err != nil {
		slog.Error("job cannot start", "name", job.Args.Name, "cause", store.Trouble(err), "error", err)
		return err
	}
	if want == nil {
		return nil
	}
	detached := context.WithoutCancel(ctx)
	run, cancel := context.WithCancel(store.WithLease(context.WithValue(ctx, guardKey{}, &renewed), lease))
	defer cancel()
	holding, release := context.WithCancel(detached)
	go q.hold(holding, lease, &renewed, cancel)
	again, err := q.handle(run, want.Job)
	release()

	if err == nil {
		want.Failures = 0
	} else if want.Failures++; again == 0 {
		again = Backoff(int(want.Failures))
	}
	err = q.end(detached, want, lease, again)
	if q.Nudge(); again > 0 && again < 10*time.Second {
		time.AfterFunc(again+time.Millisecond, q.Nudge)
	}
	return err
}

// end gives up a lease. It outlasts a restart of the database, after which the job would otherwise
// wait for the lease's term.
func (q *Queue) end(ctx context.Context, want *store.Want, lease store.Lease, again time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, trust)
	defer cancel()
	for {
		err := q.store.End(ctx, want, lease, again)
		if err == nil || errors.Is(err, store.ErrLeaseLost) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(time.Second / 2):
		}
	}
}

// Backoff is how long to wait after so many failures in a row.
func Backoff(failures int) time.Duration {
	return min(time.Second/4<<min(failures, 10), 30*time.Second)
}

func (q *Queue) handle(ctx context.Context, job store.Job) (_ time.Duration, err error) {
	defer func() {
		if panicked := recover(); panicked != nil {
			debug.PrintStack()
			err = fmt.Errorf("panic: %v", panicked)
		}
	}()
	return q.lanes[job.Kind].Handle(ctx, job)
}

// hold renews a lease until ctx ends, and calls lost if it cannot.
func (q *Queue) hold(ctx context.Context, lease store.Lease, renewed *atomic.Pointer[time.Time], lost func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(renewal):
		}
		asked := time.Now()
		// Cancelling a statement would cost SQLite its connection, so this one is left to finish.
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), trust)
		err := q.store.Renew(limited, lease)
		cancel()
		if err == nil {
			renewed.Store(&asked)
		} else if errors.Is(err, store.ErrLeaseLost) || time.Since(*renewed.Load()) > trust {
			lost()
			return
		}
	}
}
