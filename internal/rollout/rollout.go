// Package rollout orders changes and carries them out. It is the only code that writes to a cluster.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-bot/slipway/differ"
	"github.com/slipway-bot/slipway/internal/kube"
	"github.com/slipway-bot/slipway/internal/object"
	"github.com/slipway-bot/slipway/internal/plan"
)

// Task is one change on its way to the cluster. Its outcome is the item's Err.
type Task struct {
	Move *plan.Move
	*plan.Item
	Took time.Duration
}

// Journal is told of each stage's tasks, before any of them is tried and after all have been.
// An error from it ends the rollout.
type Journal interface {
	Begin(ctx context.Context, tasks []*Task) error
	End(ctx context.Context, tasks []*Task) error
}

// Rollout carries out moves on one cluster.
type Rollout struct {
	Cluster *kube.Client
	Options differ.Options
	Journal Journal
	// Patience is how long a replacement waits for the old object to go.
	Patience time.Duration

	settled time.Time // until then the server may not know of what earlier stages wrote
}

// settleTime is how long a server may take to act on a new definition, role or namespace.
const settleTime = 15 * time.Second

var stages = []kube.Stage{kube.Definitions, kube.Foundations, kube.Configuration, kube.Workloads, kube.Interceptors}

// Write creates, updates and replaces, stage by stage across all moves. A move with an error,
// old or new, takes no part in later stages.
func (r *Rollout) Write(ctx context.Context, moves []*plan.Move) error {
	for _, stage := range stages {
		tasks := collect(moves, stage, false)
		if err := r.run(ctx, tasks, r.write); err != nil {
			return err
		}
		if len(tasks) > 0 && stage <= kube.Foundations {
			r.Cluster.Forget()
			r.settled = time.Now().Add(settleTime)
		}
	}
	return nil
}

// Prune deletes what has left the moves, in the reverse order. It does not wait for finalizers.
func (r *Rollout) Prune(ctx context.Context, moves []*plan.Move) error {
	for _, stage := range slices.Backward(stages) {
		if err := r.run(ctx, collect(moves, stage, true), r.prune); err != nil {
			return err
		}
	}
	return nil
}

func collect(moves []*plan.Move, stage kube.Stage, deletes bool) (tasks []*Task) {
	for _, m := range moves {
		if m.Err() != nil || (deletes && m.PrunesWait) {
			continue
		}
		for _, item := range m.Items {
			if item.Change != nil && (item.Change.Action == differ.Delete) == deletes && kube.KindOf(item.ID.Stub("v1")).Stage == stage {
				tasks = append(tasks, &Task{Move: m, Item: item})
			}
		}
	}
	return tasks
}

func (r *Rollout) run(ctx context.Context, tasks []*Task, do func(context.Context, *Task) error) error {
	if len(tasks) == 0 {
		return nil
	}
	if err := r.Journal.Begin(ctx, tasks); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(kube.Parallel)
	first := map[object.ID]*Task{}
	for _, task := range tasks {
		if first[task.ID] != nil {
			continue // two targets render it alike
		}
		first[task.ID] = task
		group.Go(func() error {
			start := time.Now()
			err := do(ctx, task)
			task.Err, task.Took = kube.Explain(err, task.Pair.Before, task.Pair.After, task.Change.Step.Live), time.Since(start)
			return nil
		})
	}
	_ = group.Wait() // each task has its own outcome
	for _, task := range tasks {
		task.Err = first[task.ID].Err
	}
	return errors.Join(r.Journal.End(context.WithoutCancel(ctx), tasks), ctx.Err())
}

func (r *Rollout) prune(ctx context.Context, task *Task) error {
	step := task.Change.Step
	endpoint, err := kube.Resource(ctx, r.Cluster, step.Live)
	if err != nil {
		return err
	}
	if err := remove(ctx, endpoint, step.Live, deleteOptions(step)); err != nil {
		return fmt.Errorf("delete: %w", err)
	}
	if err := sweepHusk(ctx, endpoint, step.Live); err != nil {
		return fmt.Errorf("check that it stays deleted: %w", err)
	}
	return nil
}
