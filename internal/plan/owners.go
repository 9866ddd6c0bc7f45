package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-bot/slipway/differ"
	"github.com/slipway-bot/slipway/internal/object"
)

// Claim is an object that belongs to a target which is not on the move.
type Claim struct {
	ID      object.ID
	Version string
	// Owner names the target.
	Owner string
	// Foreign is set if the target is another repository's.
	Foreign bool
	// Same reports whether the owner renders the object just like this.
	Same func(*unstructured.Unstructured) bool
}

// Owners lists the claims on a cluster's objects, other than the moves' own. Sweeping says that
// objects are to be created or deleted; without that, claims that are costly to learn may be left out.
// An *UnknownOwners error comes with the claims that are known.
type Owners func(ctx context.Context, moves []*Move, sweeping bool) ([]Claim, error)

// UnknownOwners means that some target's objects cannot be known, so that nothing may be deleted.
type UnknownOwners struct{ error }

// RenderOwners learns the owners by rendering the tree's other targets on a cluster.
func (t *Tree) RenderOwners(name string, cluster differ.Cluster) Owners {
	return func(ctx context.Context, moves []*Move, sweeping bool) ([]Claim, error) {
		if !sweeping {
			return nil, nil
		}
		moving := map[Key]bool{}
		for _, m := range moves {
			moving[m.Key] = true
		}
		var others []*Move
		for _, key := range t.Keys() {
			if key.Cluster == name && !moving[key] {
				others = append(others, &Move{Target: t.Targets[key], head: t})
			}
		}
		if err := Render(ctx, others, nil); err != nil {
			return nil, err
		}
		scopes := newScopes(cluster, slices.Concat(moves, others))
		var claims []Claim
		var faults []error
		for _, other := range others {
			if other.RenderErr != nil {
				faults = append(faults, fmt.Errorf("nothing can be deleted while %s, which may render the same objects, fails to render: %w", other.Name, other.RenderErr))
			}
			scopes.settle(ctx, other)
			for _, o := range other.After {
				same := func(mine *unstructured.Unstructured) bool { return object.Equal(o, mine) }
				claims = append(claims, Claim{ID: object.Of(o), Version: o.GroupVersionKind().Version, Owner: other.Name, Same: same})
			}
		}
		if len(faults) > 0 {
			return claims, &UnknownOwners{errors.Join(faults...)}
		}
		return claims, nil
	}
}
