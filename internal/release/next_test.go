package release_test

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/slipway-bot/slipway/internal/release"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "2000")
	os.Exit(m.Run())
}

// world plays the server around one target whose contents are a small number.
type world struct {
	release.Facts
	contents []int // after each piece of work; the first is the start
	cluster  int
}

func newWorld(policy release.Policy) *world {
	return &world{contents: []int{0}, Facts: release.Facts{
		Target: release.Target{At: release.Mark{Commit: "0"}}, Gates: map[int64]release.Gate{}, Policy: policy, Tip: "0", Now: time.Unix(1, 0),
	}}
}

func (w *world) add(work release.Work, contents int) {
	work.Seq, work.State = int64(len(w.contents)), release.Pending
	w.contents, w.Works, w.Tip = append(w.contents, contents), append(w.Works, work), fmt.Sprint(contents)
}

func (w *world) tip() int { return w.contents[len(w.contents)-1] }

func (w *world) push(contents int) {
	w.add(release.Work{Kind: release.Push, Before: fmt.Sprint(w.tip()), After: fmt.Sprint(contents)}, contents)
}

func (w *world) command(kind release.Kind) { w.add(release.Work{Kind: kind}, w.tip()) }

func (w *world) approve(seq int64, risks release.Risks) {
	gate := w.Gates[seq]
	gate.Approvals = append(gate.Approvals, release.Approval{Risks: risks})
	w.Gates[seq] = gate
}

// step takes the next step and, if that is to run, writes the goal and lets end decide how that ends.
func (w *world) step(end func(*release.Step)) release.Step {
	step := release.Next(w.Facts)
	if step.Run {
		goal := step.Target.Goal
		goal.Started = true
		_, _ = fmt.Sscan(goal.To.Commit, &w.cluster)
		step.Reflect()
		end(&step)
	}
	w.Facts = step.Facts
	return step
}

func succeed(step *release.Step) { step.Finish() }

func fail(step *release.Step) {
	step.Target.Goal.State = release.Failed
	step.Reflect()
}

// reachable lists the contents that approved pushes, and pushes that cancel out, can lead to.
func (w *world) reachable() []int {
	ok, found := []bool{true}, []int{0}
	for seq := 1; seq < len(w.contents); seq++ {
		gate := w.Gates[int64(seq)]
		passes := w.Works[seq-1].Kind != release.Push || len(gate.Approvals) >= w.Policy.Count
		ok = append(ok, (ok[seq-1] && passes) || slices.Contains(found, w.contents[seq]))
		if ok[seq] {
			found = append(found, w.contents[seq])
		}
	}
	return found
}

func TestOnlyApprovedContentsAreWrittenAndAllArriveOnceApproved(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(release.Policy{Count: rapid.IntRange(0, 2).Draw(t, "count")})
		for range rapid.IntRange(1, 25).Draw(t, "deeds") {
			switch deed := rapid.IntRange(0, 9).Draw(t, "deed"); {
			case deed < 3:
				w.push((w.tip() + rapid.IntRange(1, 3).Draw(t, "contents")) % 4)
			case deed < 5 && len(w.Works) > 0:
				w.approve(rapid.Int64Range(1, int64(len(w.Works))).Draw(t, "approved"), nil)
			case deed == 5:
				w.command(rapid.SampledFrom([]release.Kind{release.Pause, release.Resume, release.Retry, release.Sync}).Draw(t, "command"))
			default:
				before, given := w.cluster, fmt.Sprintf("%+v %+v", w.Works, w.Target.Goal)
				if first := release.Next(w.Facts); !reflect.DeepEqual(first, release.Next(w.Facts)) || given != fmt.Sprintf("%+v %+v", w.Works, w.Target.Goal) {
					t.Fatal("Next is not pure")
				}
				step := w.step(rapid.SampledFrom([]func(*release.Step){succeed, fail, func(*release.Step) {}}).Draw(t, "end"))
				if !slices.Contains(w.reachable(), w.cluster) {
					t.Fatalf("%d was written, but only %v is approved", w.cluster, w.reachable())
				}
				if w.cluster != before && (w.cluster != w.tip() || step.Target.Paused) {
					t.Fatalf("%d was written with the tip at %d and paused %t", w.cluster, w.tip(), step.Target.Paused)
				}
				if !step.Run && slices.ContainsFunc(w.Works, func(work release.Work) bool { return work.State == release.Pending }) {
					t.Fatalf("work waits with no reason shown: %+v", w.Works)
				}
			}
		}
		for _, work := range w.Works {
			w.approve(work.Seq, nil)
			w.approve(work.Seq, nil)
		}
		w.command(release.Resume)
		w.command(release.Retry)
		w.step(succeed)
		if w.cluster != w.tip() || slices.ContainsFunc(w.Works, func(work release.Work) bool { return work.State != release.Done }) {
			t.Fatalf("the cluster is at %d and the tip at %d: %+v", w.cluster, w.tip(), w.Works)
		}
	})
}

func states(w *world) (all []release.State) {
	for _, work := range w.Works {
		all = append(all, work.State)
	}
	return all
}

func expect(t *testing.T, w *world, cluster int, want ...release.State) {
	t.Helper()
	if w.step(succeed); w.cluster != cluster || !slices.Equal(states(w), want) {
		t.Fatalf("the cluster is at %d with %v, not at %d with %v", w.cluster, states(w), cluster, want)
	}
}

func TestPushesThatCancelOutNeedNobodyUnlessOneWasWritten(t *testing.T) {
	w := newWorld(release.Policy{Count: 1})
	w.push(1)
	w.push(0)
	w.push(2)
	expect(t, w, 0, release.Held, release.Held, release.Held)
	w.approve(3, nil)
	w.step(fail)
	w.push(0)
	expect(t, w, 2, release.Failed, release.Failed, release.Failed, release.Held)
}

func TestEarlierClusterAndBrokenBranchMakeWorkWait(t *testing.T) {
	w := newWorld(release.Policy{})
	w.push(1)
	w.Gates[1] = release.Gate{Upstream: "staging"}
	expect(t, w, 0, release.Waiting)
	w.Gates[1], w.Problem = release.Gate{}, "the branch does not exist"
	expect(t, w, 0, release.Waiting)
	w.Problem = ""
	expect(t, w, 1, release.Done)
}

func TestRollbackPausesUntilResume(t *testing.T) {
	w := newWorld(release.Policy{})
	w.push(1)
	expect(t, w, 1, release.Done)
	w.add(release.Work{Kind: release.Rollback, From: w.Works[0].From}, 1)
	expect(t, w, 0, release.RolledBack, release.Done)
	w.push(2)
	expect(t, w, 0, release.RolledBack, release.Done, release.Paused)
	w.command(release.Resume)
	expect(t, w, 2, release.Done, release.Done, release.Done, release.Done)
}

func TestRisksNeedApprovalsThatReachThem(t *testing.T) {
	risks := release.Risks{"web": release.Destructive, "data": release.Protected}
	for _, test := range []struct {
		count     int
		approvals []release.Risks
		want      []string
	}{
		{0, nil, []string{"data"}},
		{0, []release.Risks{risks}, nil},
		{1, []release.Risks{nil}, []string{"data", "web"}},
		{1, []release.Risks{{"web": release.Destructive, "data": release.Destructive}}, []string{"data"}},
		{2, []release.Risks{risks, {"web": release.Destructive}}, []string{"data"}},
		{2, []release.Risks{risks, risks}, nil},
	} {
		w := newWorld(release.Policy{Count: test.count})
		w.push(1)
		for _, approval := range test.approvals {
			w.approve(1, approval)
		}
		step := release.Next(w.Facts)
		var got []string
		for object := range step.Uncovered(risks) {
			got = append(got, object)
		}
		if slices.Sort(got); !slices.Equal(got, test.want) {
			t.Errorf("with %d needed and %v given, %v is uncovered, not %v", test.count, test.approvals, got, test.want)
		}
	}
}

func TestApprovalLastsWhileThePlanIsTheSame(t *testing.T) {
	var c release.Consent
	policy, first := release.Policy{Count: 1}, time.Unix(1, 0)
	show := func(fingerprint string, risk release.Risk, at int64) {
		c.Show(map[string]release.Shown{"production": {Fingerprint: fingerprint, Risks: release.Risks{"web": risk}}}, time.Unix(at, 0))
	}
	show("a", release.Destructive, 1)
	c.Approve("production", "writer", true, 0)
	if show("a", release.Destructive, 2); len(c.Valid("production", "a", policy)) != 1 || !c.Shown["production"].At.Equal(first) {
		t.Errorf("showing the same plan changed %+v", c)
	}
	if show("a", release.Protected, 3); release.Covers(c.Approvals, policy, "web", release.Protected) || c.Shown["production"].At.Equal(first) {
		t.Errorf("--destroy covers a risk that was not shown: %+v", c)
	}
	if c.Authors = []string{"writer"}; len(c.Valid("production", "a", policy)) != 0 {
		t.Error("an author's approval counts")
	}
	show("b", release.Destructive, 4)
	if show("a", release.Destructive, 5); len(c.Approvals) != 0 {
		t.Error("an approval outlived another plan")
	}
}
