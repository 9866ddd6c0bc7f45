package plan

import (
	"slices"

	"github.com/slipway-bot/slipway/internal/object"
)

// Handovers returns, for each rendered move, the paths of the targets that it takes objects from.
func Handovers(moves []*Move) map[*Move][]string {
	type place struct {
		cluster string
		id      object.ID
	}
	// Namespaces are not settled yet, so one that is missing may be any.
	at := func(m *Move, id object.ID) place {
		id.Namespace = ""
		return place{m.Cluster, id}
	}
	type giver struct{ path, namespace string }
	left := map[place][]giver{}
	for _, m := range moves {
		stays := map[object.ID]bool{}
		for _, o := range m.After {
			stays[object.Of(o)] = true
		}
		for _, entry := range m.Before {
			if id := object.Of(entry.Object); !stays[id] {
				left[at(m, id)] = append(left[at(m, id)], giver{m.Path, id.Namespace})
			}
		}
	}
	takes := map[*Move][]string{}
	for _, m := range moves {
		for _, o := range m.After {
			id := object.Of(o)
			for _, from := range left[at(m, id)] {
				same := from.namespace == id.Namespace || from.namespace == "" || id.Namespace == ""
				if same && from.path != m.Path && !slices.Contains(takes[m], from.path) {
					takes[m] = append(takes[m], from.path)
				}
			}
		}
	}
	return takes
}
