package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Job names something to reconcile. Jobs that differ only in Delivery are the same job.
type Job struct {
	Kind    string `json:"kind"`
	Repo    string `json:"repo,omitempty"`
	Cluster string `json:"cluster,omitempty"`
	Pull    int    `json:"pull,omitempty"`
	Commit  string `json:"commit,omitempty"`
	Base    string `json:"base,omitempty"`
	// Delivery is the latest webhook that asked for it, and Received when that came.
	Delivery string    `json:"delivery,omitempty"`
	Received time.Time `json:"received,omitzero"`
}

// Name identifies the job.
func (j Job) Name() string {
	return fmt.Sprintf("%s %s %s %d %s", j.Kind, j.Repo, j.Cluster, j.Pull, j.Commit)
}

// Want is a job that is asked for. Wanted counts the asks, so that one made during a run is not lost.
type Want struct {
	Job
	Wanted, Failures int64
}

// Want asks for jobs to run as soon as they can. One that a webhook is waiting for keeps its delivery.
func (q Queries) Want(ctx context.Context, jobs ...Job) error {
	// One order for all transactions keeps them from deadlocking.
	jobs = slices.SortedFunc(slices.Values(jobs), func(a, b Job) int { return strings.Compare(a.Name(), b.Name()) })
	jobs = slices.CompactFunc(jobs, func(a, b Job) bool { return a.Name() == b.Name() })
	return insert(ctx, q, `INSERT INTO wants VALUES %s ON CONFLICT (name) DO UPDATE SET wanted = wants.wanted + 1, due = 0,
		data = CASE WHEN wants.due = 0 AND excluded.data NOT LIKE '%%"received":%%' THEN wants.data ELSE excluded.data END`,
		jobs, func(job Job) []any { return []any{job.Name(), 1, 0, 0, 0, asJSON(job)} })
}

// requeueAfter is when a job that was handed to the queue and has not started is handed to it again.
const requeueAfter = 20 * time.Second

// Due marks as queued, and returns, the jobs that should run and are neither running nor queued.
// It waits for no other transaction, which may be a frozen replica's.
func (q Queries) Due(ctx context.Context) ([]Job, error) {
	return list[Job](ctx, q, `UPDATE wants SET queued = `+q.now+` WHERE name IN (
		SELECT name FROM wants WHERE due <= `+q.now+` AND queued < `+q.now+` - $1
		AND NOT EXISTS (SELECT 1 FROM leases WHERE leases.name = wants.name AND expires > `+q.now+`)`+q.skipLocked+`) RETURNING data`, requeueAfter.Milliseconds())
}

// ErrLeaseLost means that another process may be running the job now.
var ErrLeaseLost = errors.New("the job's lease has run out")

// Lease is the sole right to run a job, until Term after its last renewal.
type Lease struct {
	Name, Holder string
	Term         time.Duration
}

type leaseKey struct{}

// WithLease makes transactions under the context depend on the lease.
func WithLease(ctx context.Context, lease Lease) context.Context {
	return context.WithValue(ctx, leaseKey{}, lease)
}

// Begin takes the lease of a job that is due. It returns nil if it is not due, or is running.
func (s *Store) Begin(ctx context.Context, name string, term time.Duration) (want *Want, lease Lease, err error) {
	lease = Lease{name, rand.Text(), term}
	err = s.Tx(ctx, func(q Queries) error {
		due, err := scan(ctx, q, func(w *Want) []any { return []any{&w.Wanted, &w.Failures, document[Job]{&w.Job}} },
			`UPDATE wants SET queued = 0 WHERE name = $1 AND due <= `+q.now+` RETURNING wanted, failures, data`, name)
		if err != nil || len(due) == 0 {
			return err
		}
		taken, err := q.texts(ctx, `INSERT INTO leases VALUES ($1, $2, `+q.now+` + $3) ON CONFLICT (name)
			DO UPDATE SET holder = excluded.holder, expires = excluded.expires WHERE leases.expires <= `+q.now+` RETURNING holder`,
			name, lease.Holder, term.Milliseconds())
		if len(taken) > 0 {
			want = &due[0]
		}
		return err
	})
	return want, lease, err
}

// Renew extends a lease, or returns ErrLeaseLost.
func (q Queries) Renew(ctx context.Context, lease Lease) error {
	held, err := q.texts(ctx, `UPDATE leases SET expires = `+q.now+` + $3 WHERE name = $1 AND holder = $2 RETURNING holder`,
		lease.Name, lease.Holder, lease.Term.Milliseconds())
	if err == nil && len(held) == 0 {
		return ErrLeaseLost
	}
	return err
}

// End gives up a lease. The job runs again at once if it was asked for since Begin, else after
// again unless that is 0.
func (s *Store) End(ctx context.Context, want *Want, lease Lease, again time.Duration) error {
	return s.Tx(ctx, func(q Queries) (err error) {
		if again == 0 {
			err = q.exec(ctx, `DELETE FROM wants WHERE name = $1 AND wanted = $2`, lease.Name, want.Wanted)
		} else {
			err = q.exec(ctx, `UPDATE wants SET due = `+q.now+` + $3, failures = $4 WHERE name = $1 AND wanted = $2`,
				lease.Name, want.Wanted, again.Milliseconds(), want.Failures)
		}
		if err == nil {
			err = q.Renew(ctx, lease)
		}
		if err != nil {
			return err
		}
		return q.exec(ctx, `DELETE FROM leases WHERE name = $1`, lease.Name)
	})
}

// ForgetRuns frees every job. It is for a process that knows that it is the only one.
func (q Queries) ForgetRuns(ctx context.Context) error {
	return errors.Join(q.exec(ctx, `DELETE FROM leases`), q.exec(ctx, `UPDATE wants SET queued = 0`))
}
