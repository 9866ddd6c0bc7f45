package sandbox

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
)

// Images with these endings make the kubelet stand-in report trouble.
const (
	CrashingImage = "-crash" // the container is in CrashLoopBackOff
	StuckImage    = "-stuck" // the pod stays pending
)

// StartKubelet stands in for the kubelet until ctx ends. It runs nothing: it only marks pods as
// ready, as finished if they do not restart, or as crashing.
func (c *Cluster) StartKubelet(ctx context.Context) error {
	mark := func(item any) {
		pod, ok := item.(*corev1.Pod)
		if !ok || pod.Status.StartTime != nil || strings.HasSuffix(pod.Spec.Containers[0].Image, StuckImage) {
			return
		}
		pod = pod.DeepCopy()
		pod.Status = podStatus(pod.Spec)
		// After a conflict the pod's next event brings it here again.
		_, _ = c.Client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	}
	informer := informers.NewSharedInformerFactory(c.Client, 5*time.Second).Core().V1().Pods().Informer()
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: mark, UpdateFunc: func(_, item any) { mark(item) }})
	go informer.RunWithContext(ctx)
	return err
}

func podStatus(spec corev1.PodSpec) corev1.PodStatus {
	now := metav1.Now()
	status := corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &now}
	ready := corev1.ConditionTrue
	for _, container := range spec.Containers {
		state := corev1.ContainerStatus{Name: container.Name, Image: container.Image}
		switch {
		case strings.HasSuffix(container.Image, CrashingImage):
			ready, state.RestartCount = corev1.ConditionFalse, 3
			state.State.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff", Message: "back-off restarting failed container"}
			state.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error"}
		case spec.RestartPolicy != corev1.RestartPolicyAlways:
			status.Phase, ready = corev1.PodSucceeded, corev1.ConditionFalse
			state.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", FinishedAt: now}
		default:
			state.Ready, state.State.Running = true, &corev1.ContainerStateRunning{StartedAt: now}
		}
		status.ContainerStatuses = append(status.ContainerStatuses, state)
	}
	status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready, LastTransitionTime: now}}
	return status
}
