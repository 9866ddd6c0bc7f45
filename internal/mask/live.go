package mask

import (
	"fmt"

	"github.com/slipway-bot/slipway/internal/object"
)

// Known is the values that git holds for an object, each with its place. A list's items share one place.
type Known map[string]bool

// Know collects the values of manifests.
func Know(manifests ...object.Fields) Known {
	known := Known{}
	for _, manifest := range manifests {
		walk("", manifest, func(place string, value any) any {
			known[fmt.Sprint(place, "=", value)] = true
			return value
		})
	}
	return known
}

// Hide replaces in place every value that git does not hold, so that only its path shows. Values
// are numbered by place across the versions, so a diff shows which of them change.
func (k Known) Hide(versions ...object.Fields) {
	numbers, counts := map[string]int{}, map[string]int{}
	for _, version := range versions {
		walk("", version, func(place string, value any) any {
			entry := fmt.Sprint(place, "=", value)
			if k[entry] {
				return value
			}
			if numbers[entry] == 0 {
				counts[place]++
				numbers[entry] = counts[place]
			}
			return fmt.Sprintf("(hidden value %d)", numbers[entry])
		})
	}
}

// walk replaces each scalar with what fn returns for it.
func walk(place string, value any, fn func(place string, value any) any) any {
	switch value := value.(type) {
	case nil:
	case object.Fields:
		if place == "" && IsSecret(value) {
			walk("\x00metadata", value["metadata"], fn) // Secrets hides the rest
			break
		}
		for name, child := range value {
			value[name] = walk(place+"\x00"+name, child, fn)
		}
	case []any:
		for i, child := range value {
			value[i] = walk(place, child, fn)
		}
	default:
		return fn(place, value)
	}
	return value
}
