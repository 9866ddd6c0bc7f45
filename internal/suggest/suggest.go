// Package suggest finds the word that someone probably meant.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the choice that is closest to word, whatever its letter case, or "" if none is close.
func Nearest(word string, choices []string) string {
	const longest = 64
	if len(word) > longest {
		return ""
	}
	best, least := "", len(word)/2+2
	for _, choice := range choices {
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(choice)); distance < least {
			best, least = choice, distance
		}
	}
	return best
}
