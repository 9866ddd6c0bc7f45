package rollout

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-bot/slipway/internal/kube"
	"github.com/slipway-bot/slipway/internal/object"
)

var (
	pods   = schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	events = schema.GroupVersionResource{Version: "v1", Resource: "events"}
)

type cause struct{ what, message string }

// causes gathers what the cluster says about an unhealthy object and its first unready pod.
// What cannot be read is left out: the ailment stands without it.
func causes(ctx context.Context, cluster kube.Cluster, live *unstructured.Unstructured) (found []cause) {
	for _, c := range conditions(live) {
		if bad := slices.Contains([]any{"ReplicaFailure", "Failed", "Stalled"}, c["type"]); (c["status"] == "True") == bad {
			found = append(found, cause{fmt.Sprintf("condition %s=%s %s", text(c, "type"), text(c, "status"), text(c, "reason")), text(c, "message")})
		}
	}
	found = append(found, warnings(ctx, cluster, live)...)
	if live.GetKind() == "Pod" {
		return append(found, containers(live)...)
	}
	selector, _, _ := unstructured.NestedStringMap(live.Object, "spec", "selector", "matchLabels")
	if len(selector) == 0 {
		return found
	}
	list, err := cluster.Dynamic().Resource(pods).Namespace(live.GetNamespace()).List(ctx, metav1.ListOptions{LabelSelector: labels.FormatLabels(selector)})
	if err != nil {
		return found
	}
	for _, pod := range list.Items {
		if condition(&pod, "Ready")["status"] != "True" && pod.GetDeletionTimestamp() == nil {
			return slices.Concat(found, containers(&pod), warnings(ctx, cluster, &pod))
		}
	}
	return found
}

// containers leaves out termination messages, which may be the end of a log.
func containers(pod *unstructured.Unstructured) (found []cause) {
	for _, field := range []string{"status.initContainerStatuses", "status.containerStatuses"} {
		states, _ := object.ParsePath(field).Get(pod.Object).([]any)
		for _, item := range states {
			state, _ := item.(object.Fields)
			if state["ready"] == true {
				continue
			}
			what := fmt.Sprintf("pod %s, container %s: not ready", pod.GetName(), text(state, "name"))
			for _, path := range []string{"state.waiting.reason", "state.terminated.reason", "lastState.terminated.reason"} {
				if reason := text(state, path); reason != "" {
					what += ", " + reason
				}
			}
			if code := object.ParsePath("lastState.terminated.exitCode").Get(state); code != nil {
				what += fmt.Sprintf(" (exit code %v)", code)
			}
			found = append(found, cause{what, text(state, "state.waiting.message")})
		}
	}
	if len(found) == 0 {
		found = append(found, cause{fmt.Sprintf("pod %s is %s", pod.GetName(), text(pod.Object, "status.phase")), ""})
	}
	return found
}

func warnings(ctx context.Context, cluster kube.Cluster, about *unstructured.Unstructured) (found []cause) {
	const most = 3
	options := metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.uid=" + string(about.GetUID())}
	list, err := cluster.Dynamic().Resource(events).Namespace(about.GetNamespace()).List(ctx, options)
	if err != nil {
		return nil
	}
	for _, event := range list.Items[max(0, len(list.Items)-most):] {
		found = append(found, cause{"event " + text(event.Object, "reason"), text(event.Object, "message")})
	}
	return found
}

func text(fields object.Fields, path string) string { return object.ParsePath(path).Text(fields) }
