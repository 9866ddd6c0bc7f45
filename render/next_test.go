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

func TestNextAnswersAsAFreshSourceDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	around := files{
		"shared/a.yaml": configMap("a"), "shared/deep/a.yaml": configMap("b"), "linked": "-> shared/deep",
		"outside/kustomization.yaml": "resources: [../shared/deep/a.yaml]", "via/kustomization.yaml": "resources: [../linked/a.yaml]",
		"awaits/kustomization.yaml": "resources: [../shared/new.yaml]", "top/kustomization.yaml": "resources: [../app, ../outside]",
		"plain/more": "-> ../shared",
	}
	dirs := []string{"app", "base", "c", "t", "outside", "via", "awaits", "top", "plain", "linked", "shared", "."}
	answers := func(s *render.Source) (all []string) {
		for _, dir := range dirs {
			options := render.Options{LoadOutside: len(dir)%2 == 0}
			all = append(all, fmt.Sprint(dir, " ", must(s.Renderable(dir)), " ", must(s.Digest(t.Context(), dir, options))))
		}
		return all
	}
	for range 60 {
		for _, name := range slices.Sorted(maps.Keys(features)) {
			before := maps.Clone(features[name].files)
			maps.Copy(before, around)
			before = reshape(rng, before)
			earlier, after := pool.Source(before.identified()), reshape(rng, before)
			answers(earlier)
			if got, want := answers(earlier.Next(after.identified())), answers(pool.Source(after.identified())); !slices.Equal(got, want) {
				t.Fatalf("from\n%q\nto\n%q\ngot\n%q\nwant\n%q", before, after, got, want)
			}
		}
	}
}
