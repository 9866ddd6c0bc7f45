package view

import (
	"github.com/slipway-bot/slipway/internal/mask"
	"github.com/slipway-bot/slipway/internal/object"
)

// Files returns the two masked texts that Diff compares, for another program to compare. The text
// of a nil version is empty. The versions are left as they are.
func Files(from, to object.Fields) (before, after string) {
	from, to = copyOf(from), copyOf(to)
	mask.Secrets(from, to)
	return text(from), text(to)
}
