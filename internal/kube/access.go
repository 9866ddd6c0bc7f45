package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-bot/slipway/internal/object"
)

var accessReviews = schema.GroupVersionResource{Group: "authorization.k8s.io", Version: "v1", Resource: "selfsubjectaccessreviews"}

// May asks the cluster whether the client's identity may use a verb. The question is not stored.
func May(ctx context.Context, cluster Cluster, verb string, resource schema.GroupResource, namespace string) (bool, error) {
	review := &unstructured.Unstructured{Object: object.Fields{
		"apiVersion": accessReviews.GroupVersion().String(), "kind": "SelfSubjectAccessReview",
		"spec": object.Fields{"resourceAttributes": object.Fields{
			"verb": verb, "group": resource.Group, "resource": resource.Resource, "namespace": namespace,
		}},
	}}
	answer, err := cluster.Dynamic().Resource(accessReviews).Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return false, err
	}
	return object.ParsePath("status.allowed").Get(answer.Object) == true, nil
}
