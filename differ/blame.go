package differ

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-bot/slipway/internal/kube"
	"github.com/slipway-bot/slipway/internal/object"
)

// blame names the fields for which the server refuses an update. It takes their changes back until
// the rest passes validation, because only then does the server ask its admission policies: a
// policy's refusal of the rest is returned, since a replacement would get round it.
func (s *subject) blame(ctx context.Context, refused *unstructured.Unstructured) ([]string, error) {
	rest := refused.DeepCopy()
	var forcing []string
	for progress := true; progress; {
		_, err := s.put(ctx, rest)
		causes := kube.FieldCauses(err)
		if causes == nil {
			return forcing, err
		}
		progress = false
		named := len(forcing) > 0 // later causes only follow from taking the first ones back
		for _, cause := range causes {
			culprits, err := s.culprits(ctx, rest, cause.Field)
			if err != nil {
				return nil, err
			}
			for _, path := range culprits {
				path.Copy(s.live.Object, rest.Object)
				progress = progress || !s.differs(rest, path)
				inGit := path.Get(s.after.Object) != nil || (s.before != nil && path.Get(s.before.Object) != nil)
				if !named && inGit && !slices.Contains(forcing, path.String()) {
					forcing = append(forcing, path.String())
				}
			}
		}
	}
	return forcing, nil
}

// culprits returns the changed fields behind a cause. Some kinds blame all of spec, or a field that
// the server derives from another; then each change in spec is tried alone.
func (s *subject) culprits(ctx context.Context, refused *unstructured.Unstructured, field string) (culprits []object.Path, _ error) {
	field, _, _ = strings.Cut(field, "[")
	if path := object.ParsePath(field); field != "spec" && s.differs(refused, path) {
		return []object.Path{path}, nil
	}
	spec := object.Path{"spec"}
	var changed []object.Path
	for _, edit := range object.Patch(spec.Get(s.live.Object), spec.Get(refused.Object)) {
		if len(edit.Path) > 0 {
			changed = append(changed, object.Path{"spec", edit.Path[0]})
		}
	}
	for _, path := range slices.CompactFunc(changed, slices.Equal) {
		alone := s.live.DeepCopy()
		path.Copy(refused.Object, alone.Object)
		if _, err := s.put(ctx, alone); kube.FieldCauses(err) != nil {
			culprits = append(culprits, path)
		} else if kube.Transient(err) {
			return nil, err
		}
	}
	return culprits, nil
}

func (s *subject) differs(o *unstructured.Unstructured, path object.Path) bool {
	return !reflect.DeepEqual(path.Get(o.Object), path.Get(s.live.Object))
}
