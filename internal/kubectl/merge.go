package kubectl

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/rest"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kubectl/pkg/util"
)

// merger computes the patches of a client-side kubectl apply. It is safe for concurrent use.
type merger struct {
	rest      rest.Interface
	documents sync.Map // by group version, a function that fetches its openAPI once
}

// patch is the three-way patch between the last applied manifest, the new one and the live object.
// A resourceVersion that the manifest was saved with does not count.
func (m *merger) patch(ctx context.Context, manifest, live *unstructured.Unstructured) (types.PatchType, []byte, error) {
	original, err := util.GetOriginalConfiguration(live)
	if err != nil {
		return "", nil, err
	}
	manifest = manifest.DeepCopy()
	manifest.SetResourceVersion(live.GetResourceVersion())
	modified, err := util.GetModifiedConfiguration(manifest, false, unstructured.UnstructuredJSONScheme)
	if err != nil {
		return "", nil, err
	}
	current, err := live.MarshalJSON()
	if err != nil {
		return "", nil, err
	}
	keys, err := m.mergeKeys(ctx, manifest.GroupVersionKind())
	if err != nil {
		return "", nil, fmt.Errorf("read the cluster's OpenAPI v3 schema (--server-side needs none): %w", err)
	}
	if keys == nil {
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
		return types.MergePatchType, patch, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(original, modified, current, keys, true)
	return types.StrategicMergePatchType, patch, err
}

// openAPI is the part of a group version's document that says how its kinds are patched.
type openAPI struct {
	Paths map[string]struct {
		Patch struct {
			Kind        metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
			RequestBody struct{ Content map[types.PatchType]struct{} }
		}
	}
	Components struct{ Schemas map[string]*spec.Schema }
}

// mergeKeys returns how a kind's lists are merged, or nil if it takes no strategic merge patch.
func (m *merger) mergeKeys(ctx context.Context, kind schema.GroupVersionKind) (strategicpatch.LookupPatchMeta, error) {
	fetch, _ := m.documents.LoadOrStore(kind.GroupVersion(), sync.OnceValues(func() (openAPI, error) { return m.fetch(ctx, kind.GroupVersion()) }))
	document, err := fetch.(func() (openAPI, error))()
	if err != nil {
		return nil, err
	}
	wanted, strategic := metav1.GroupVersionKind(kind), false
	for _, route := range document.Paths {
		_, takes := route.Patch.RequestBody.Content[types.StrategicMergePatchType]
		strategic = strategic || (takes && route.Patch.Kind == wanted)
	}
	for _, model := range document.Components.Schemas {
		var kinds []metav1.GroupVersionKind
		if strategic && model.Extensions.GetObject("x-kubernetes-group-version-kind", &kinds) == nil && slices.Contains(kinds, wanted) {
			return strategicpatch.PatchMetaFromOpenAPIV3{SchemaList: document.Components.Schemas, Schema: model}, nil
		}
	}
	return nil, nil
}

func (m *merger) fetch(ctx context.Context, version schema.GroupVersion) (document openAPI, err error) {
	root := "/openapi/v3/apis"
	if version.Group == "" {
		root = "/openapi/v3/api"
	}
	body, err := m.rest.Get().AbsPath(path.Join(root, version.String())).SetHeader("Accept", "application/json").Do(ctx).Raw()
	// A new custom resource is served before its schema is. A built-in kind's patch would be wrong without one.
	if apierrors.IsNotFound(err) && strings.Contains(version.Group, ".") && !strings.HasSuffix(version.Group, ".k8s.io") {
		return document, nil
	}
	if err == nil {
		err = json.Unmarshal(body, &document)
	}
	return document, err
}
