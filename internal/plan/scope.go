package plan

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/slipway-bot/slipway/differ"
	"github.com/slipway-bot/slipway/internal/kube"
	"github.com/slipway-bot/slipway/internal/object"
)

// scopes knows which kinds are namespaced. An identity is right only once that is settled: a
// namespace on a cluster-scoped object would make one object look like two, one of them to prune.
type scopes struct {
	cluster differ.Cluster // nil offline
	known   map[schema.GroupKind]scope
}

type scope struct {
	namespaced bool
	err        error
}

func newScopes(cluster differ.Cluster, moves []*Move) *scopes {
	s := &scopes{cluster: cluster, known: map[schema.GroupKind]scope{}}
	for _, m := range moves {
		for _, o := range m.After {
			if o.GroupVersionKind().GroupKind() == kube.CRD {
				defined, namespaced := kube.Defines(o)
				s.known[defined] = scope{namespaced: namespaced}
			}
		}
	}
	return s
}

// of takes a kind that nobody knows for a namespaced one.
func (s *scopes) of(ctx context.Context, kind schema.GroupVersionKind) scope {
	result, ok := s.known[kind.GroupKind()]
	if ok {
		return result
	}
	result.namespaced, ok = openapi.IsNamespaceScoped(yaml.TypeMeta{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind})
	if !ok {
		result.namespaced = true
		if s.cluster != nil {
			mapping, err := s.cluster.Mapping(ctx, kind.GroupKind().WithVersion(""))
			if err == nil {
				result.namespaced = mapping.Scope.Name() == meta.RESTScopeNameNamespace
			} else if !meta.IsNoMatchError(err) {
				result.err = kube.Explain(err)
			}
		}
	}
	s.known[kind.GroupKind()] = result
	return result
}

func (s *scopes) place(ctx context.Context, o *unstructured.Unstructured, namespace string) error {
	scope := s.of(ctx, o.GroupVersionKind())
	if !scope.namespaced {
		o.SetNamespace("")
	} else if o.GetNamespace() == "" {
		o.SetNamespace(namespace)
	}
	return scope.err
}

// settle gives each object of a move the namespace that it has on the cluster.
func (s *scopes) settle(ctx context.Context, m *Move) {
	var unsure error
	note := func(err error) {
		if err != nil {
			unsure = err
		}
	}
	for _, entry := range m.Before {
		note(s.place(ctx, entry.Object, m.baseTarget.Namespace))
	}
	seen := map[object.ID]bool{}
	for _, o := range m.After {
		note(s.place(ctx, o, m.Namespace))
		id := object.Of(o)
		if seen[id] {
			m.Errs = append(m.Errs, fmt.Errorf("%s is rendered twice: remove one", id))
		}
		seen[id] = true
	}
	if unsure != nil {
		m.Errs = append(m.Errs, unsure)
	}
}

// Settle gives the objects of one cluster's moves the namespaces that they have there.
func Settle(ctx context.Context, cluster differ.Cluster, moves []*Move) {
	s := newScopes(cluster, moves)
	for _, m := range moves {
		s.settle(ctx, m)
	}
}

// LacksNamespace reports whether an object is of a built-in namespaced kind and names no namespace.
func LacksNamespace(o *unstructured.Unstructured) bool {
	namespaced, known := openapi.IsNamespaceScoped(yaml.TypeMeta{APIVersion: o.GetAPIVersion(), Kind: o.GetKind()})
	return known && namespaced && o.GetNamespace() == ""
}
