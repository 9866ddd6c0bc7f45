package object

import (
	"maps"
	"reflect"
	"slices"
)

// Edit is one difference between two objects.
type Edit struct {
	Path     Path
	From, To any
}

// Patch lists the differences between two values in a fixed order. List items that have names are
// followed by name, so that an edit reads the same whatever happens to the item's neighbours.
func Patch(from, to any) []Edit { return patch(nil, from, to) }

func patch(path Path, from, to any) (edits []Edit) {
	if reflect.DeepEqual(from, to) {
		return nil
	}
	fromFields, fromOrder := byName(from)
	toFields, toOrder := byName(to)
	// A map or list that comes or goes with its keys reads as those keys, unless it has none.
	if len(fromFields)+len(toFields) == 0 || (from != nil && fromFields == nil) || (to != nil && toFields == nil) ||
		(from != nil && to != nil && reflect.TypeOf(from) != reflect.TypeOf(to)) {
		return []Edit{{path, from, to}}
	}
	for _, name := range names(fromFields, toFields) {
		edits = append(edits, patch(append(slices.Clip(path), name), fromFields[name], toFields[name])...)
	}
	// Order has meaning in lists such as initContainers, so all but appending is an edit too.
	expected := slices.DeleteFunc(fromOrder, func(name string) bool { return toFields[name] == nil })
	added := slices.DeleteFunc(slices.Clone(toOrder), func(name string) bool { return fromFields[name] != nil })
	if !slices.Equal(append(expected, added...), toOrder) {
		edits = append(edits, Edit{Path: path, To: toOrder})
	} else if len(added) > 1 {
		edits = append(edits, Edit{Path: path, To: added})
	}
	return edits
}

// Overwritten returns live with merged's values wherever live has strayed from base and merged
// does not keep that. Its difference from live is the hand edits that a merge will undo.
func Overwritten(live, base, merged any) any {
	if reflect.DeepEqual(live, base) || reflect.DeepEqual(live, merged) {
		return live
	}
	liveFields, liveOrder := byName(live)
	baseFields, _ := byName(base)
	mergedFields, mergedOrder := byName(merged)
	if liveFields == nil || mergedFields == nil {
		return merged
	}
	result := Fields{}
	for _, name := range names(liveFields, mergedFields) {
		if value := Overwritten(liveFields[name], baseFields[name], mergedFields[name]); value != nil {
			result[name] = value
		}
	}
	if liveOrder == nil {
		return result
	}
	var items []any
	for _, name := range append(liveOrder, mergedOrder...) {
		if item, ok := result[name]; ok {
			items = append(items, item)
			delete(result, name)
		}
	}
	return items
}

// byName returns a map as it is, and a list whose items have distinct names as a map, with their order.
func byName(value any) (fields Fields, order []string) {
	items, isList := value.([]any)
	if !isList {
		fields, _ = value.(Fields)
		return fields, nil
	}
	fields, order = Fields{}, []string{}
	for _, item := range items {
		named, _ := item.(Fields)
		name, _ := named["name"].(string)
		if name == "" || fields[name] != nil {
			return nil, nil
		}
		fields[name], order = item, append(order, name)
	}
	return fields, order
}

func names(a, b Fields) []string {
	all := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(all)
	return slices.Compact(all)
}
