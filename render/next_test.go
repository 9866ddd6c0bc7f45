package render_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/slipway-bot/slipway/render"
)

// identified has ids for its content, as a commit has.
type identified struct {
	fstest.MapFS
	all files
}

func (f files) identified() identified { return identified{f.fs(), f} }

func (f identified) ContentID(name string) (string, error) {
	h := sha256.New()
	fmt.Fprintf(h, "%q", name)
	for _, file := range slices.Sorted(maps.Keys(f.all)) {
		if name == "." || file == name || strings.HasPrefix(file, name+"/") {
			fmt.Fprintf(h, "%q %q", file, f.all[file])
		}
	}
	return fmt.Sprintf("%x", h.Sum(nil)), nil
}

// reshape adds to mutate the edits that change where paths lead.
func reshape(rng *rand.Rand, f files) files {
	f = mutate(rng, f, rng.IntN(2))
	dir := pick(rng, []string{"base", "c", "t", "shared", "shared/deep", "linked"})
	switch rng.IntN(6) {
	case 0:
		maps.DeleteFunc(f, func(name, _ string) bool { return strings.HasPrefix(name+"/", dir+"/") })
		if _, underFile := f[path.Dir(dir)]; !underFile {
			f[dir] = pick(rng, []string{"-> app", "-> base", "-> shared", "-> ../base", "submodule", "text"})
		}
	case 1:
		delete(f, dir)
		delete(f, path.Dir(dir))
		f[dir+"/"+pick(rng, []string{"kustomization.yaml", "new.yaml", "a.yaml"})] = pick(rng, []string{"kind: Component", "resources: [a.yaml]", configMap("n")})
	}
	maps.DeleteFunc(f, func(name, _ string) bool { // mutate may have put a file below one
		_, underFile := f[path.Dir(name)]
		return underFile
	})
	return f
}

func TestNextInheritsNothingThatChanged(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	around := files{
		"shared/a.yaml": configMap("a"), "shared/deep/a.yaml": configMap("b"), "linked": "-> shared/deep",
		"outside/kustomization.yaml": "resources: [../shared/deep/a.yaml]", "via/kustomization.yaml": "resources: [../linked/a.yaml]",
		"awaits/kustomization.yaml": "resources: [../shared/new.yaml]", "top/kustomization.yaml": "resources: [../app, ../outside]",
		"plain/more": "-> ../shared",
	}
	dirs := []string{"app", "base", "c", "t", "outside", "via", "awaits", "top", "plain", "linked", "shared", "."}
	inherited := 0
	for range 60 {
		for _, name := range slices.Sorted(maps.Keys(features)) {
			before := maps.Clone(features[name].files)
			maps.Copy(before, around)
			before = reshape(rng, before)
			after := reshape(rng, before)
			earlier, fresh, digests := pool.Source(before.identified()), pool.Source(after.identified()), map[string]string{}
			for _, dir := range dirs {
				digests[dir] = must(earlier.Digest(t.Context(), dir, render.Options{}))
			}
			next := earlier.Next(after.identified())
			for _, dir := range dirs {
				changed := digests[dir] != must(fresh.Digest(t.Context(), dir, render.Options{}))
				if (changed && next.Inherits(dir)) || must(next.Renderable(dir)) != must(fresh.Renderable(dir)) {
					t.Fatalf("%s is wrongly inherited from\n%q\nby\n%q", dir, before, after)
				}
				if next.Inherits(dir) {
					inherited++
				}
			}
		}
	}
	if inherited < 500 {
		t.Errorf("only %d directories were inherited", inherited)
	}
}
