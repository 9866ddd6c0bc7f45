// Package proof shows, without writing, that an object can be deleted and created again.
package proof

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/slipway-bot/slipway/internal/kube"
	"github.com/slipway-bot/slipway/internal/object"
)

var dryRun = []string{metav1.DryRunAll}

// Replacement returns nil if the server will take next once live is gone, and lets live be deleted.
// Its errors may quote the objects: pass them through kube.Explain.
func Replacement(ctx context.Context, cluster kube.Cluster, live, next *unstructured.Unstructured) error {
	endpoint, err := kube.Resource(ctx, cluster, next)
	if err != nil {
		return err
	}
	// The server decodes, validates and admits an object before it finds that the name is taken.
	err = create(ctx, endpoint, WithoutCollisions(live, next))
	if err != nil && !onlyCountedTwice(ctx, endpoint, live, err) {
		return err
	}
	if object.Of(next).GroupKind() == kube.Service {
		if err := addresses(ctx, cluster, live, next); err != nil {
			return err
		}
	}
	return Delete(ctx, endpoint, live)
}

// Delete returns nil if the server lets live be deleted.
func Delete(ctx context.Context, endpoint dynamic.ResourceInterface, live *unstructured.Unstructured) error {
	options := metav1.DeleteOptions{
		DryRun: dryRun, Preconditions: metav1.NewUIDPreconditions(string(live.GetUID())),
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}
	if err := endpoint.Delete(ctx, live.GetName(), options); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("it cannot be deleted: %w", err)
	}
	return nil
}

// WithoutCollisions returns next without the exclusive values that live holds until it is deleted.
func WithoutCollisions(live, next *unstructured.Unstructured) *unstructured.Unstructured {
	next = object.Creatable(next)
	var held []any
	exclusive := kube.KindOf(next).Exclusive
	for _, path := range exclusive {
		held = append(held, path.Values(live.Object)...)
	}
	for _, path := range exclusive {
		path.Visit(next.Object, func(parent object.Fields, name string) {
			if slices.ContainsFunc(held, func(value any) bool { return reflect.DeepEqual(value, parent[name]) }) {
				delete(parent, name)
			}
		})
	}
	return next
}

func create(ctx context.Context, endpoint dynamic.ResourceInterface, o *unstructured.Unstructured) error {
	_, err := endpoint.Create(ctx, o, metav1.CreateOptions{DryRun: dryRun, FieldManager: kube.Manager})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
