package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/slipway-bot/slipway/internal/kube"
	"github.com/slipway-bot/slipway/internal/object"
)

// Ailment is why an object is not healthy.
type Ailment struct {
	ID object.ID
	// Failed is set if waiting will not help.
	Failed  bool
	Summary string

	live *unstructured.Unstructured
}

// Check reads the health of objects once, by kstatus, and returns those that are not healthy.
// Definitions and configuration count as healthy once written: a claim, for one, binds only when used.
func Check(ctx context.Context, cluster kube.Cluster, objects []*unstructured.Unstructured) []Ailment {
	found := make([]Ailment, len(objects))
	var group errgroup.Group
	group.SetLimit(kube.Parallel)
	for i, o := range objects {
		if kube.KindOf(o).Stage >= kube.Workloads {
			group.Go(func() error {
				found[i] = check(ctx, cluster, o)
				return nil
			})
		}
	}
	_ = group.Wait() // errors are ailments
	return slices.DeleteFunc(found, func(a Ailment) bool { return a.Summary == "" })
}

func check(ctx context.Context, cluster kube.Cluster, o *unstructured.Unstructured) Ailment {
	ailment := Ailment{ID: object.Of(o)}
	endpoint, err := kube.Resource(ctx, cluster, o)
	if err == nil {
		ailment.live, err = endpoint.Get(ctx, o.GetName(), metav1.GetOptions{})
	}
	if apierrors.IsNotFound(err) && object.ParsePath("spec.ttlSecondsAfterFinished").Get(o.Object) != nil {
		return ailment // it has finished and been cleared away
	}
	var result *status.Result
	if err == nil {
		result, err = status.Compute(ailment.live)
	}
	switch {
	case err != nil:
		ailment.Summary = kube.Explain(err).Error()
	case result.Status != status.CurrentStatus:
		ailment.Failed, ailment.Summary = result.Status == status.FailedStatus, string(result.Status)+": "+result.Message
	case ailment.ID.Group == "batch" && ailment.ID.Kind == "Job" && condition(ailment.live, "Complete")["status"] != "True" &&
		condition(ailment.live, "Suspended")["status"] != "True":
		ailment.Summary = "InProgress: the Job has not finished" // kstatus is content once it has started
	}
	return ailment
}

// Describe tells what is wrong, with the conditions, container states and events behind it. Secrets
// are the objects whose values must not show. With terse, texts that the cluster wrote are left out.
func Describe(ctx context.Context, cluster kube.Cluster, ailments []Ailment, secrets []*unstructured.Unstructured, terse bool) string {
	const most = 5
	slices.SortStableFunc(ailments, func(a, b Ailment) int { return object.Compare(a.ID, b.ID) })
	var lines []string
	for _, ailment := range ailments[:min(len(ailments), most)] {
		if terse {
			ailment.Summary, _, _ = strings.Cut(ailment.Summary, ":")
		}
		lines = append(lines, fmt.Sprintf("%s: %s", ailment.ID, ailment.Summary))
		if ailment.live != nil {
			for _, cause := range causes(ctx, cluster, ailment.live) {
				if terse || cause.message == "" {
					lines = append(lines, "  "+cause.what)
				} else {
					lines = append(lines, "  "+cause.what+": "+cause.message)
				}
			}
		}
	}
	if len(ailments) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(ailments)-most))
	}
	return kube.Scrubber(secrets...).Scrub(strings.Join(lines, "\n"))
}
