package object

import (
	"encoding/json"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Shape tells how the items of an object's lists are told apart. It is read from managedFields,
// so it fits custom resources as well as built-in kinds. A nil Shape knows no list.
type Shape struct {
	fields map[string]*Shape
	keys   map[string]bool // the fields that identify an item of this list
	set    bool            // the list's items are their own identity
}

// ShapeOf learns the shape of objects that a server returned.
func ShapeOf(objects ...*unstructured.Unstructured) *Shape {
	shape := &Shape{}
	for _, o := range objects {
		for _, owned := range ParsePath("metadata.managedFields.*.fieldsV1").Values(o.Object) {
			shape.learn(owned)
		}
	}
	return shape
}

func (s *Shape) learn(owned any) {
	entries, _ := owned.(Fields)
	for entry, below := range entries {
		switch form, name, _ := strings.Cut(entry, ":"); form {
		case "f":
			if s.fields == nil {
				s.fields = map[string]*Shape{}
			}
			if s.fields[name] == nil {
				s.fields[name] = &Shape{}
			}
			s.fields[name].learn(below)
		case "k":
			var key map[string]json.RawMessage
			if utiljson.Unmarshal([]byte(name), &key) == nil {
				if s.keys == nil {
					s.keys = map[string]bool{}
				}
				for field := range key {
					s.keys[field] = true
				}
			}
			s.learn(below) // a list's items share its node
		case "v":
			s.set = true
		}
	}
}

func (s *Shape) field(name string) *Shape {
	if s == nil {
		return nil
	}
	return s.fields[name]
}

// merges reports whether the list is merged item by item, not replaced as a whole.
func (s *Shape) merges() bool { return s != nil && (s.set || len(s.keys) > 0) }

// find returns the index in list of the item that is the same one as item, or -1. A manifest may
// leave a key to its default, so an exact match wins over one in which a key is absent.
func (s *Shape) find(list []any, item any) int {
	loose := -1
	for i, other := range list {
		exact, compatible := s.match(item, other)
		if exact {
			return i
		}
		if compatible && loose < 0 {
			loose = i
		}
	}
	return loose
}

func (s *Shape) match(a, b any) (exact, compatible bool) {
	left, ok := a.(Fields)
	right, both := b.(Fields)
	if !ok || !both || s.set {
		return reflect.DeepEqual(a, b), false
	}
	exact = true
	for key := range s.keys {
		switch l, r := keyValue(left, key), keyValue(right, key); {
		case (l == nil) != (r == nil):
			exact = false
		case !reflect.DeepEqual(l, r):
			return false, false
		case l != nil:
			compatible = true
		}
	}
	return exact, compatible
}

// keyValue knows the one defaulted key that built-in kinds have, because a port may be listed once
// for each protocol.
func keyValue(item Fields, key string) any {
	if key == "protocol" && item[key] == nil {
		return "TCP"
	}
	return item[key]
}
