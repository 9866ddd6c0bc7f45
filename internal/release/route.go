package release

import (
	"fmt"
	"slices"
)

// unapproved reports whether a push lacks approvals. One that leaves the target broken needs none:
// nothing rolls out from it, and the plan of the push that mends it shows every object.
func (s *Step) unapproved(w *Work) bool {
	return w.Kind == Push && w.After != Broken && len(s.Gates[w.Seq].Approvals) < s.Policy.Count
}

// route returns the work that has an effect. Pushes that take the target back to where it was
// cancel out, unless one has been written. Of the ways to pair them, the least obstructed is taken.
func (s *Step) route(queue []*Work) []*Work {
	type way struct {
		obstacles int
		works     []*Work
	}
	from := make([]way, len(queue)+1)
	for i, work := range slices.Backward(queue) {
		from[i] = way{from[i+1].obstacles, append([]*Work{work}, from[i+1].works...)}
		if s.unapproved(work) || s.Gates[work.Seq].Upstream != "" {
			from[i].obstacles++
		}
		for j := i; j < len(queue) && queue[j].Kind == Push && !queue[j].Started && work.Before != Broken; j++ {
			if queue[j].After == work.Before && from[j+1].obstacles <= from[i].obstacles {
				from[i] = from[j+1]
			}
		}
	}
	return from[0].works
}

// included returns the goal's work that has an effect or, if it all cancels out, the newest.
func (s *Step) included() []*Work {
	var queue []*Work
	for i := range s.Works {
		if s.Target.Goal.Includes(s.Works[i]) {
			queue = append(queue, &s.Works[i])
		}
	}
	if route := s.route(queue); len(route) > 0 || len(queue) == 0 {
		return route
	}
	return queue[len(queue)-1:]
}

// asked returns the work on whose pull request a further approval is asked for.
func (s *Step) asked() int64 {
	if route := s.included(); len(route) > 0 {
		return route[len(route)-1].Seq
	}
	return 0
}

// RiskKey names an object among the goal's Risks. A command's keys are its own, so that what was
// approved for a pull request does not also cover its rollback.
func (s *Step) RiskKey(object string) string {
	for _, work := range s.included() {
		if work.Kind != Push {
			return fmt.Sprintf("%s %d: %s", work.Kind, work.Seq, object)
		}
	}
	return object
}

// Uncovered returns the risks of the goal that nobody has approved. A command has met the policy
// already, so for it only protected changes need more.
func (s *Step) Uncovered(risks Risks) Risks {
	route := s.included()
	commanded := len(route) > 0 && !slices.ContainsFunc(route, func(w *Work) bool { return w.Kind == Push })
	uncovered := Risks{}
	for object, risk := range risks {
		covered := Covers(nil, s.Policy, object, risk) || (commanded && risk < Protected) ||
			slices.ContainsFunc(route, func(w *Work) bool { return Covers(s.Gates[w.Seq].Approvals, s.Policy, object, risk) })
		if !covered {
			uncovered[object] = risk
		}
	}
	return uncovered
}
