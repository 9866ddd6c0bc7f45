package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-bot/slipway/internal/config"
	"github.com/slipway-bot/slipway/render"
)

// RulesError means that a tree's .slipway.yaml is faulty or has gone, so nothing can be planned.
type RulesError struct{ error }

// Usable returns a *RulesError if head cannot follow base.
func Usable(base, head *Tree) error {
	if head.Fault != nil {
		return &RulesError{head.Fault}
	}
	if base.Configured() && (!head.Configured() || (head.guessed && !base.guessed)) {
		return &RulesError{fmt.Errorf("%s has gone: put it back, with `targets: []` to let every target go", config.RepoFile)}
	}
	return nil
}

// Select returns a Move, not yet rendered, for each target whose inputs or settings differ.
func Select(ctx context.Context, base, head *Tree) ([]*Move, error) {
	if err := Usable(base, head); err != nil {
		return nil, err
	}
	if base.guessed && !head.guessed { // before its first .slipway.yaml a repository has no targets
		base = &Tree{Targets: map[Key]Target{}}
	}
	if base.Fault != nil { // must not block the change that mends it
		mended := *base
		mended.rules, mended.Targets, mended.missing = head.rules, map[Key]Target{}, map[Key]Target{}
		if err := mended.findTargets(); err != nil {
			return nil, err
		}
		base = &mended
	}
	all := map[Key]Target{}
	for key, target := range base.Targets {
		if !head.keeps(base, target) {
			all[key] = target
		}
	}
	for key, target := range head.Targets {
		_, doubtful := all[key]
		if _, known := base.Targets[key]; doubtful || !known {
			all[key] = target
		}
	}
	maps.Copy(all, head.missing)
	keys := slices.SortedFunc(maps.Keys(all), Key.Compare)
	moves := make([]*Move, len(keys))
	group, ctx := errgroup.WithContext(ctx)
	const sides = 2 // each tree scans one directory at a time
	for first := range sides {
		group.Go(func() (err error) {
			for i := first; i < len(keys) && err == nil; i += sides {
				moves[i], err = compare(ctx, base, head, all[keys[i]])
			}
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(moves, func(m *Move) bool { return m == nil }), err
}

// keeps reports whether a target of base is known, without a scan, to be the same in t.
func (t *Tree) keeps(base *Tree, target Target) bool {
	return t.earlier != nil && t.earlier == base.source && t.source.Inherits(target.Path) && t.Targets[target.Key] == target
}

func compare(ctx context.Context, base, head *Tree, target Target) (*Move, error) {
	old, inBase := base.Targets[target.Key]
	_, inHead := head.Targets[target.Key]
	if !inBase && !inHead {
		if _, known := base.missing[target.Key]; known {
			return nil, nil
		}
		return &Move{Target: target, RenderErr: fmt.Errorf("%s is not a directory: mend its path in %s", target.Path, config.RepoFile)}, nil
	}
	if inBase && inHead && old == target {
		before, err := base.source.Digest(ctx, target.Path, target.options())
		after, headErr := head.source.Digest(ctx, target.Path, target.options())
		if err = errors.Join(err, headErr); err != nil || before == after {
			return nil, err
		}
	}
	move, err := head.MoveTo(target)
	if inBase && err == nil {
		move.base, move.baseTarget = base, old
	}
	return move, err
}

// StartFrom gives a move that is not rendered yet another base.
func (m *Move) StartFrom(base *Tree) {
	m.base = nil
	if old, ok := base.Targets[m.Key]; ok {
		m.base, m.baseTarget = base, old
	}
}

// MoveTo returns the Move that takes a target to its state in the tree, which may be its absence.
func (t *Tree) MoveTo(known Target) (*Move, error) {
	if target, ok := t.Targets[known.Key]; ok {
		return &Move{Target: target, head: t}, nil
	}
	move := &Move{Target: known, Gone: true}
	if t.rules == nil { // before the repository's first .slipway.yaml
		move.Prune = true
		return move, nil
	}
	var err error
	move.Prune, err = t.Fate(known.Key)
	return move, err
}

func (t Target) options() render.Options { return render.Options{LoadOutside: t.LoadOutside} }
