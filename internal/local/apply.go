package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-bot/slipway/internal/kube"
	"github.com/slipway-bot/slipway/internal/plan"
	"github.com/slipway-bot/slipway/internal/report"
	"github.com/slipway-bot/slipway/internal/rollout"
)

// ApplyOptions say how to roll out.
type ApplyOptions struct {
	AllowDestroy bool
	// Wait has each target become healthy before its prunes.
	Wait bool
	// Timeout bounds the wait for health, and for each replaced object to go.
	Timeout time.Duration
	// Out gets a line for each write.
	Out io.Writer
}

// Apply rolls the head out, with the base in place of a ledger. Targets with an error or a
// protected change that is not allowed are left alone; the error names them all.
func Apply(ctx context.Context, options Options, how ApplyOptions) error {
	s, err := open(options)
	if err != nil {
		return err
	}
	defer s.close()
	_, moves, err := s.moves(ctx, false)
	if err != nil {
		return err
	}
	for _, m := range moves {
		for _, item := range m.Items {
			if item.Err == nil && item.Change != nil && item.Change.Protected && !how.AllowDestroy {
				item.Err = fmt.Errorf("its %s is protected (%s): give --allow-destroy if that is meant", item.Change.Action, item.Change.Reason)
			}
		}
	}
	journal, clusters := &printer{out: how.Out, progress: s.Progress}, plan.ByCluster(moves)
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		run := &rollout.Rollout{Cluster: s.clients[name], Journal: journal, Patience: how.Timeout}
		if err := run.Write(ctx, clusters[name]); err != nil {
			return err
		}
		if how.Wait {
			s.awaitHealth(ctx, run.Cluster, clusters[name], how.Timeout)
		}
		if err := run.Prune(ctx, clusters[name]); err != nil {
			return err
		}
	}
	var faults []error
	for _, m := range moves {
		if err := m.Err(); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", m.Name, err))
		} else if m.PrunesWait {
			faults = append(faults, fmt.Errorf("%s: nothing was deleted, because another target of its cluster fails to render", m.Name))
		}
	}
	s.Progress("", 0, 0)
	fmt.Fprintf(how.Out, "%d written or deleted; %d of %d targets done.\n", journal.done, len(moves)-len(faults), len(moves))
	return errors.Join(faults...)
}

// awaitHealth gives an error to each move whose written objects fail or are not healthy in time.
func (s *session) awaitHealth(ctx context.Context, cluster kube.Cluster, moves []*plan.Move, timeout time.Duration) {
	waiting := slices.DeleteFunc(slices.Clone(moves), func(m *plan.Move) bool { return m.Err() != nil })
	for deadline := time.Now().Add(timeout); ; time.Sleep(time.Second) {
		s.Progress("Waiting for health", len(moves)-len(waiting), len(moves))
		waiting = slices.DeleteFunc(waiting, func(m *plan.Move) bool {
			var written []*unstructured.Unstructured
			for _, item := range m.Items {
				if item.Pair.After != nil { // even with no change: an earlier run may have written it
					written = append(written, item.Pair.After)
				}
			}
			ailments := rollout.Check(ctx, cluster, written)
			failed := slices.ContainsFunc(ailments, func(a rollout.Ailment) bool { return a.Failed })
			if len(ailments) > 0 && (failed || time.Now().After(deadline) || ctx.Err() != nil) {
				m.Errs = append(m.Errs, fmt.Errorf("written, but not healthy, so nothing was pruned:\n%s", rollout.Describe(ctx, cluster, ailments, m.After, false)))
				return true
			}
			return len(ailments) == 0
		})
		if len(waiting) == 0 {
			return
		}
	}
}

// printer is the journal of a rollout on the command line.
type printer struct {
	out      io.Writer
	progress func(step string, done, total int)
	done     int
}

func (p *printer) Begin(_ context.Context, tasks []*rollout.Task) error {
	p.progress(fmt.Sprintf("Writing %d objects", len(tasks)), 0, 0)
	return nil
}

func (p *printer) End(_ context.Context, tasks []*rollout.Task) error {
	p.progress("", 0, 0)
	for _, task := range tasks {
		if task.Err == nil && !task.Shared {
			p.done++
			fmt.Fprintf(p.out, "%s %s in %s\n", report.Past(task.Change.Action), task.ID, task.Move.Name)
		}
	}
	return nil
}
