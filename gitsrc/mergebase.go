package gitsrc

import (
	"errors"
	"slices"
)

// Marks on commits during the search for merge bases.
const (
	fromOurs = 1 << iota
	fromTheirs
	belowBase // an ancestor of a common ancestor
)

// mergeBases returns the newest common ancestors of theirs and any of ours.
// With skewed clocks it may add older ones, which merging the bases absorbs.
func (r *Repo) mergeBases(ours []commit, theirs commit) ([]commit, error) {
	marks := map[hash]int{}
	var queue, bases, edge []commit // the queue has the newest last
	mark := func(c commit, with int) {
		if marks[c.Hash]&with == with {
			return
		}
		marks[c.Hash] |= with
		i, _ := slices.BinarySearchFunc(queue, c, func(a, b commit) int { return a.Committer.When.Compare(b.Committer.When) })
		queue = slices.Insert(queue, i, c)
	}
	settled := func(c commit) bool { return marks[c.Hash]&belowBase != 0 }
	open := func(c commit) bool { return !settled(c) }
	for _, c := range ours {
		mark(c, fromOurs)
	}
	mark(theirs, fromTheirs)
	for slices.ContainsFunc(queue, open) {
		c := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		with := marks[c.Hash]
		if with == fromOurs|fromTheirs {
			if c.Hash == theirs.Hash || len(ours) == 1 && c.Hash == ours[0].Hash {
				return []commit{c}, nil
			}
			if !slices.ContainsFunc(bases, func(b commit) bool { return b.Hash == c.Hash }) {
				bases = append(bases, c)
			}
			with |= belowBase
		}
		for i := range c.ParentHashes {
			switch p, err := r.parent(c, i); {
			case errors.Is(err, errShallow):
				edge = append(edge, c)
			case err != nil:
				return nil, err
			default:
				mark(p, with)
			}
		}
	}
	// A better base could lie behind an edge that only one side reaches.
	if slices.ContainsFunc(edge, func(c commit) bool { return marks[c.Hash] < fromOurs|fromTheirs }) {
		return nil, errShallow
	}
	return slices.DeleteFunc(bases, settled), nil
}
