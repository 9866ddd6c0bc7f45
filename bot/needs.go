package bot

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-bot/slipway/internal/release"
	"github.com/slipway-bot/slipway/internal/report"
)

// needs says who has approved a plan and who still must.
type needs struct {
	unmet   bool
	summary string   // plain text
	lines   []string // Markdown
}

// asksApproval reports whether a plan for a cluster needs anyone's approval.
func (r *repo) asksApproval(cluster string, shown release.Shown) bool {
	return r.entry.RollsOut() && r.allows(cluster) == nil &&
		(r.policy(cluster).Count > 0 || slices.Contains(slices.Collect(maps.Values(shown.Risks)), release.Protected))
}

func (r *repo) needs(consent release.Consent, plans map[string]release.Shown) needs {
	var n needs
	var wanted, given []string
	for _, cluster := range slices.Sorted(maps.Keys(plans)) {
		shown, policy := plans[cluster], r.policy(cluster)
		if !r.asksApproval(cluster, shown) {
			continue
		}
		approvals := consent.Valid(cluster, shown.Fingerprint, policy)
		var by []string
		for _, approval := range approvals {
			// An approval counts as given only if it reaches every risk that needs one.
			if !slices.ContainsFunc(slices.Collect(maps.Keys(shown.Risks)), func(object string) bool {
				return !release.Covers([]release.Approval{approval}, release.Policy{Count: min(policy.Count, 1)}, object, shown.Risks[object])
			}) {
				by = append(by, approval.By)
			}
		}
		missing := max(policy.Count, 1) - len(by)
		if missing <= 0 {
			given = append(given, by...)
			n.lines = append(n.lines, fmt.Sprintf("✅ %s is approved by %s.", report.Code(cluster), codes(by)))
			continue
		}
		command, flag := "/slipway approve", ""
		if slices.Contains(slices.Collect(maps.Values(shown.Risks)), release.Protected) {
			flag = " --destroy"
		}
		from, who := r.config.Cluster(cluster).Approvals.From, "any writer"
		if policy.Count > 0 && !policy.AllowAuthor {
			who = "a writer who is not an author"
		}
		plain := who
		if len(from) > 0 {
			who, plain = codes(from), strings.Join(from, ", ")
		}
		n.unmet, wanted = true, append(wanted, fmt.Sprintf("%s needs %d%s from %s", cluster, missing, flag, plain))
		line := fmt.Sprintf("⏳ %s needs %s from %s: comment %s.", report.Code(cluster), report.Plural(missing, "approval"), who, report.Code(command+flag))
		if len(approvals) > len(by) {
			line += " What was approved so far does not cover all that is destructive."
		} else if len(by) > 0 {
			line += " So far: " + codes(by) + "."
		}
		n.lines = append(n.lines, line)
	}
	switch {
	case n.unmet:
		n.summary = strings.Join(wanted, "; ")
	case len(given) > 0:
		n.summary = "Approved by " + strings.Join(distinct(given), ", ")
	default:
		n.summary = "No approval is needed"
	}
	return n
}

func codes(names []string) string {
	spans := make([]string, len(names))
	for i, name := range names {
		spans[i] = report.Code(name)
	}
	return strings.Join(spans, ", ")
}
