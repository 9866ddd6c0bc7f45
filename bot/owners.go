package bot

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-bot/slipway/internal/kube"
	"github.com/slipway-bot/slipway/internal/object"
	"github.com/slipway-bot/slipway/internal/plan"
	"github.com/slipway-bot/slipway/internal/store"
)

// ledgerOwners learns from the ledger who else has the objects that some moves concern.
func (r *repo) ledgerOwners(cluster string) plan.Owners {
	return func(ctx context.Context, moves []*plan.Move, _ bool) ([]plan.Claim, error) {
		rows, err := r.rowsAround(ctx, cluster, moves)
		moving := map[store.Place]bool{}
		for _, m := range moves {
			moving[r.place(m.Key)] = true
		}
		var claims []plan.Claim
		for _, row := range rows {
			if moving[row.Place] {
				continue
			}
			claim := plan.Claim{ID: row.ID(), Version: row.Version, Owner: row.Path, Foreign: row.Repo != r.id}
			claim.Same = func(o *unstructured.Unstructured) bool { return r.digest.Object(o) == row.Digest }
			if claim.Foreign {
				claim.Owner = "another repository" // whose name may be private
			}
			claims = append(claims, claim)
		}
		return claims, err
	}
}

// rowsAround returns the rows for objects named like those that the moves change or, if a namespace
// or a definition may go, every row, since any object may need it.
func (r *repo) rowsAround(ctx context.Context, cluster string, moves []*plan.Move) ([]store.Row, error) {
	names := map[string]bool{}
	for _, m := range moves {
		fresh := map[object.ID]*unstructured.Unstructured{}
		for _, o := range m.After {
			fresh[object.Of(o)] = o
		}
		for _, entry := range m.Before {
			id := object.Of(entry.Object)
			if !entry.Unsure && object.Equal(entry.Object, fresh[id]) {
				delete(fresh, id)
				continue
			}
			if id.GroupKind() == kube.CRD || (id.GroupKind() == kube.Namespace && fresh[id] == nil) {
				return r.store.WholeLedger(ctx, cluster)
			}
			names[id.Name] = true
		}
		for id := range fresh {
			names[id.Name] = true
		}
	}
	return r.store.LedgerNamed(ctx, cluster, slices.Collect(maps.Keys(names)))
}

// newRow returns the row of an object that a target renders at a commit.
func (r *repo) newRow(target plan.Target, o *unstructured.Unstructured, commit string) store.Row {
	id := object.Of(o)
	return store.Row{
		Place: r.place(target.Key), Group: id.Group, Version: o.GroupVersionKind().Version, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name,
		Commit: commit, Digest: r.digest.Object(o), Prunable: target.Prunable(o),
	}
}

// withoutForeign drops the rows of objects that another repository owns.
func (r *repo) withoutForeign(ctx context.Context, q store.Queries, cluster string, rows []store.Row) ([]store.Row, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	if err := q.LockLedger(ctx, cluster); err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, row := range rows {
		names[row.Name] = true
	}
	others, err := q.LedgerNamed(ctx, cluster, slices.Collect(maps.Keys(names)))
	foreign := map[object.ID]bool{}
	for _, other := range others {
		foreign[other.ID()] = foreign[other.ID()] || other.Repo != r.id
	}
	return slices.DeleteFunc(rows, func(row store.Row) bool { return foreign[row.ID()] }), err
}
