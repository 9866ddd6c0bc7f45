package release

import (
	"maps"
	"slices"
)

// NextAll returns the next steps of a cluster's targets, by path. An object that moves between targets
// brings along what was done to it before, so the target that takes it waits for the one that gives it.
func NextAll(targets map[string]Facts) map[string]Step {
	steps := map[string]Step{}
	for path, facts := range targets {
		facts.Gates = maps.Clone(facts.Gates)
		steps[path] = Next(facts)
	}
	for settled := false; !settled; {
		settled = true
		for _, path := range slices.Sorted(maps.Keys(targets)) {
			facts := targets[path]
			facts.Gates = steps[path].Gates
			for _, work := range facts.Works {
				gate := facts.Gates[work.Seq]
				i := slices.IndexFunc(work.Takes, func(giver string) bool { return steps[giver].stopsBefore(work.Seq) })
				if i >= 0 && gate.Giver == "" {
					gate.Giver = work.Takes[i]
					facts.Gates[work.Seq] = gate
					steps[path], settled = Next(facts), false
				}
			}
		}
	}
	return steps
}

// stopsBefore reports whether a push up to seq is kept out of the target's goal.
func (s Step) stopsBefore(seq int64) bool {
	return slices.ContainsFunc(s.Works, func(w Work) bool {
		return w.Kind == Push && w.Seq <= seq && w.State != Done && !s.Target.Goal.Includes(w)
	})
}
