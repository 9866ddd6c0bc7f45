package plan

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-bot/slipway/differ"
	"github.com/slipway-bot/slipway/internal/kube"
	"github.com/slipway-bot/slipway/internal/object"
)

// roster is who has, had and keeps each object of one cluster.
type roster struct {
	had     map[object.ID][]holder
	renders map[object.ID][]holder
	claims  map[object.ID][]Claim
	// stays names, for each object that must outlive the moves, a target that it belongs to.
	stays map[object.ID]string
}

type holder struct {
	move *Move
	Entry
}

func newRoster(moves []*Move) *roster {
	r := &roster{had: map[object.ID][]holder{}, renders: map[object.ID][]holder{}, claims: map[object.ID][]Claim{}, stays: map[object.ID]string{}}
	for _, m := range moves {
		for _, entry := range m.Before {
			id := object.Of(entry.Object)
			r.had[id] = append(r.had[id], holder{m, entry})
			if m.Idle || m.RenderErr != nil || !m.Prune || !entry.Prunable {
				r.stays[id] = m.Name
			}
		}
		for _, o := range m.After {
			id := object.Of(o)
			r.renders[id], r.stays[id] = append(r.renders[id], holder{m, Entry{Object: o}}), m.Name
		}
	}
	return r
}

func (r *roster) claim(claim Claim) {
	r.claims[claim.ID], r.stays[claim.ID] = append(r.claims[claim.ID], claim), claim.Owner
}

// sweeping reports whether any object comes or goes, or may go with a definition that is replaced.
func (r *roster) sweeping() bool {
	for id, holders := range r.renders {
		if r.had[id] == nil || (id.GroupKind() == kube.CRD && redefines(r.had[id][0].Object, holders[0].Object)) {
			return true
		}
	}
	for id := range r.had {
		if r.stays[id] == "" {
			return true
		}
	}
	return false
}

// redefines reports whether a definition changes its kind or scope, which no update can do.
func redefines(before, after *unstructured.Unstructured) bool {
	oldKind, wasNamespaced := kube.Defines(before)
	kind, namespaced := kube.Defines(after)
	return oldKind != kind || wasNamespaced != namespaced
}

// pair fills in the items of a move: the objects that differ in git and are its to write or delete.
func (r *roster) pair(m *Move) {
	if m.RenderErr != nil {
		return
	}
	for _, o := range m.After {
		id := object.Of(o)
		old, own := r.previous(id, m)
		if old != nil && !old.Unsure && object.Equal(old.Object, o) {
			continue
		}
		if !own && slices.ContainsFunc(r.claims[id], func(c Claim) bool { return c.Same(o) }) && old == nil {
			continue // another target has put it there
		}
		item := &Item{ID: id, Pair: differ.Pair{After: o, Strategy: m.Strategy}, Err: r.rival(id, m, o)}
		if old != nil && !old.Stub {
			item.Pair.Before = old.Object
		}
		if old != nil {
			item.Pair.Attempted = old.Attempted
		}
		m.Items = append(m.Items, item)
	}
	for _, entry := range m.Before {
		switch id := object.Of(entry.Object); {
		case r.stays[id] == "":
			m.Items = append(m.Items, &Item{ID: id, Pair: differ.Pair{Before: entry.Object}})
		case r.renders[id] == nil && r.claims[id] == nil && (!m.Prune || !entry.Prunable):
			m.Kept = append(m.Kept, id)
		}
	}
}

// previous returns the object's old version: the move's own, or that of a target that it comes from.
func (r *roster) previous(id object.ID, m *Move) (old *Entry, own bool) {
	for _, h := range r.had[id] {
		if h.move == m {
			return &h.Entry, true
		}
		old = &h.Entry
	}
	return old, false
}

// rival returns an error if another target wants the object otherwise, or another repository has it.
func (r *roster) rival(id object.ID, m *Move, o *unstructured.Unstructured) error {
	for _, h := range r.renders[id] {
		if !object.Equal(h.Object, o) {
			return twoOwners(m.Name, h.move.Name)
		}
	}
	for _, claim := range r.claims[id] {
		if claim.Foreign {
			return fmt.Errorf("it belongs to %s: remove it there first, with the annotation %s: \"false\" to keep it running", claim.Owner, pruneAnnotation)
		}
		if !claim.Same(o) {
			return twoOwners(m.Name, claim.Owner)
		}
	}
	return nil
}

func twoOwners(one, other string) error {
	return fmt.Errorf("%s and %s render it differently: make them agree, or leave it to one", one, other)
}
