package plan

import (
	"context"
	"io/fs"
)

// Touches reports whether the inputs of any of the tree's targets among keys differ in files.
// It costs far less than loading files as a Tree.
func (t *Tree) Touches(ctx context.Context, files fs.FS, keys []Key) (bool, error) {
	other := t.loader.Pool.Source(files)
	for _, key := range keys {
		target, ok := t.Targets[key]
		if !ok {
			continue
		}
		before, err := t.source.Digest(ctx, key.Path, target.options())
		if err != nil {
			return false, err
		}
		if after, err := other.Digest(ctx, key.Path, target.options()); err != nil || before != after {
			return true, err
		}
	}
	return false, nil
}
