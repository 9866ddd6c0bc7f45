// Package queue runs the jobs that the store says are wanted, on River, one run of a job at a time.
//
// River alone would drop a job that is asked for while its twin runs, and would rescue one from a
// killed process only after an hour. So the store counts the asks and holds a short lease for each
// run, and a River job only carries the name of what is due to a free worker.
package queue

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"

	"github.com/slipway-bot/slipway/internal/store"
)

// Handler runs a job. It returns how long until it should run again by itself, or 0 for never.
// After an error with no such time it is retried, ever more slowly.
type Handler func(ctx context.Context, job store.Job) (again time.Duration, err error)

// Lane is the handler of one kind of job and how many of them run at once. A full lane delays no other.
type Lane struct {
	Workers int
	Handle  Handler
}

// Queue runs jobs.
type Queue struct {
	river.WorkerDefaults[ticket]
	store  *store.Store
	lanes  map[string]Lane
	nudged chan struct{}
	river  interface {
		Start(ctx context.Context) error
		Stop(ctx context.Context) error
		StopAndCancel(ctx context.Context) error
		InsertMany(ctx context.Context, params []river.InsertManyParams) ([]*rivertype.JobInsertResult, error)
	}
}

type ticket struct {
	Name string `json:"name"`
}

func (ticket) Kind() string { return "reconcile" }

// alone is a driver for a database that only this process uses. Without a listener, which SQLite
// imitates by polling, River wakes its workers directly on an insert.
type alone struct{ riverdriver.Driver[*sql.Tx] }

func (alone) SupportsListener() bool     { return false }
func (alone) SupportsListenNotify() bool { return false }

// New migrates the database and returns a queue that is not yet running.
func New(ctx context.Context, s *store.Store, lanes map[string]Lane) (*Queue, error) {
	q := &Queue{store: s, lanes: lanes, nudged: make(chan struct{}, 1)}
	if s.Postgres != nil {
		return q, connect(ctx, q, riverpgxv5.New(s.Postgres))
	}
	if err := connect[*sql.Tx](ctx, q, alone{riversqlite.New(s.DB)}); err != nil {
		return nil, err
	}
	return q, s.ForgetRuns(ctx)
}

func connect[Tx any](ctx context.Context, q *Queue, driver riverdriver.Driver[Tx]) error {
	logger := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: logger})
	if err != nil {
		return err
	}
	err = q.store.Migrate(ctx, func(ctx context.Context) error {
		_, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
		return err
	})
	if err != nil {
		return err
	}
	config := &river.Config{
		Logger: logger, Workers: river.NewWorkers(), Queues: map[string]river.QueueConfig{},
		MaxAttempts: 1, JobTimeout: -1, FetchCooldown: 2 * time.Millisecond,
		CompletedJobRetentionPeriod: time.Minute, DiscardedJobRetentionPeriod: time.Minute, CancelledJobRetentionPeriod: time.Minute,
	}
	river.AddWorker(config.Workers, q)
	for kind, lane := range q.lanes {
		config.Queues[kind] = river.QueueConfig{MaxWorkers: lane.Workers}
	}
	q.river, err = river.NewClient(driver, config)
	return err
}

// Nudge tells the queue that jobs have been asked for, so that it need not wait for its next look.
func (q *Queue) Nudge() {
	select {
	case q.nudged <- struct{}{}:
	default:
	}
}

// Run runs jobs until ctx ends. Those under way then get drain to finish before they are cancelled.
func (q *Queue) Run(ctx context.Context, drain time.Duration) error {
	detached := context.WithoutCancel(ctx)
	if err := q.river.Start(detached); err != nil {
		return fmt.Errorf("start the queue: %w", err)
	}
	look := time.NewTicker(time.Second)
	defer look.Stop()
	for ctx.Err() == nil {
		if err := q.dispatch(detached); err != nil {
			slog.Error("jobs cannot be queued", "cause", store.Trouble(err), "error", err)
		}
		select {
		case <-q.nudged:
		case <-look.C:
		case <-ctx.Done():
		}
	}
	patient, cancel := context.WithTimeout(detached, drain)
	defer cancel()
	if q.river.Stop(patient) == nil {
		return nil
	}
	brief, cancel := context.WithTimeout(detached, 3*time.Second)
	defer cancel()
	slog.Warn("jobs are still running; the next start takes them up", "stopped", q.river.StopAndCancel(brief) == nil)
	return nil
}

func (q *Queue) dispatch(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	due, err := q.store.Due(ctx)
	var tickets []river.InsertManyParams
	for _, job := range due {
		if _, known := q.lanes[job.Kind]; known { // a newer replica may ask for kinds of its own
			tickets = append(tickets, river.InsertManyParams{Args: ticket{job.Name()}, InsertOpts: &river.InsertOpts{Queue: job.Kind}})
		}
	}
	if len(tickets) > 0 {
		_, err = q.river.InsertMany(ctx, tickets)
	}
	return err
}
