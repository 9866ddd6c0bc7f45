package release

import (
	"maps"
	"slices"
	"time"
)

// Risk is how much harm a change can do.
type Risk int

// The risks, in order.
const (
	Routine     Risk = iota // create or update
	Destructive             // replace or delete
	Protected
)

// Risks are the changes above Routine, by object.
type Risks map[string]Risk

// Policy is how many approvals a cluster needs. Whether a person may approve at all is settled
// when they do.
type Policy struct {
	Count       int
	AllowAuthor bool
}

// Shown is a plan for one cluster as people have seen it.
type Shown struct {
	// Fingerprint stands for the objects and their base-to-head patches.
	Fingerprint string `json:"fingerprint"`
	Risks       Risks  `json:"risks,omitempty"`
	// At is the forge's time at which it took this form. Nothing said earlier is about it.
	At time.Time `json:"at"`
}

// Approval is one person's yes to what was shown for one cluster.
type Approval struct {
	Cluster     string `json:"cluster"`
	By          string `json:"by"`
	Fingerprint string `json:"fingerprint"`
	Risks       Risks  `json:"risks,omitempty"`
	// Review is set if it was given as a review, whose dismissal takes it back.
	Review int64 `json:"review,omitempty"`
}

// Consent is what was shown of one pull request or direct push, and who approved it.
type Consent struct {
	Authors   []string         `json:"authors,omitempty"`
	Shown     map[string]Shown `json:"shown,omitempty"`
	Approvals []Approval       `json:"approvals,omitempty"`
	// Settled is set once its authors and approvals have been read after it landed.
	Settled bool `json:"settled,omitempty"`
}

// Differs reports whether showing this for a cluster would tell people something new to approve.
func (c *Consent) Differs(cluster string, next Shown) bool {
	old, ok := c.Shown[cluster]
	if !ok || old.Fingerprint != next.Fingerprint {
		return true
	}
	for object, risk := range next.Risks {
		if risk > old.Risks[object] {
			return true
		}
	}
	return false
}

// Show records the plans that people now see, and voids the approvals of any other.
func (c *Consent) Show(plans map[string]Shown, at time.Time) {
	next := map[string]Shown{}
	for cluster, shown := range plans {
		if shown.At = c.Shown[cluster].At; c.Differs(cluster, shown) {
			shown.At = at
		}
		next[cluster] = shown
	}
	c.Shown = next
	c.Approvals = slices.DeleteFunc(c.Approvals, func(a Approval) bool {
		shown, ok := next[a.Cluster]
		return !ok || shown.Fingerprint != a.Fingerprint
	})
}

// Approve records an approval of what is shown for a cluster. Without destroy it stops short of
// protected changes. What the person granted before for the same plan stands.
func (c *Consent) Approve(cluster, by string, destroy bool, review int64) {
	shown := c.Shown[cluster]
	approval := Approval{Cluster: cluster, By: by, Fingerprint: shown.Fingerprint, Risks: Risks{}, Review: review}
	if i := slices.IndexFunc(c.Approvals, func(a Approval) bool { return a.Cluster == cluster && a.By == by }); i >= 0 {
		maps.Copy(approval.Risks, c.Approvals[i].Risks)
		c.Approvals = slices.Delete(c.Approvals, i, i+1)
	}
	for object, risk := range shown.Risks {
		if !destroy {
			risk = min(risk, Destructive)
		}
		approval.Risks[object] = max(approval.Risks[object], risk)
	}
	c.Approvals = append(c.Approvals, approval)
}

// Withdraw removes the approvals that match and reports whether there were any.
func (c *Consent) Withdraw(match func(Approval) bool) bool {
	before := len(c.Approvals)
	c.Approvals = slices.DeleteFunc(c.Approvals, match)
	return len(c.Approvals) < before
}

// Valid returns the approvals that count for a cluster's plan.
func (c *Consent) Valid(cluster, fingerprint string, policy Policy) (valid []Approval) {
	for _, approval := range c.Approvals {
		own := policy.Count > 0 && !policy.AllowAuthor && slices.Contains(c.Authors, approval.By)
		if approval.Cluster == cluster && approval.Fingerprint == fingerprint && !own {
			valid = append(valid, approval)
		}
	}
	return valid
}

// Covers reports whether enough of the approvals reach a risk. With no policy, only a protected
// change needs one.
func Covers(approvals []Approval, policy Policy, object string, risk Risk) bool {
	needed := policy.Count
	if risk == Protected {
		needed = max(needed, 1)
	}
	for _, approval := range approvals {
		if approval.Risks[object] >= risk {
			needed--
		}
	}
	return needed <= 0
}
