package render_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-bot/slipway/render"
)

func TestInputsAreNarrow(t *testing.T) {
	f := overlay("labels: [{pairs: {a: docs, b: ., c: README.md}}]\npatches: [{path: p.yaml}]", files{
		"app/p.yaml": "-> real.yaml", "app/real.yaml": scalePatch, "app/README.md": "a", "app/docs/a.yaml": "a", "base/unused.yaml": "a"})
	source := pool.Source(f.fs())
	inputs, err := source.Files(t.Context(), "./app/")
	want := []string{k, "app/p.yaml", "app/real.yaml", "base/kustomization.yaml", "base/web.yaml"}
	if err != nil || !slices.Equal(inputs, want) {
		t.Fatalf("got %q, %v, want %q", inputs, err, want)
	}
	digest := must(source.Digest(t.Context(), "./app/", render.Options{}))
	f["app/README.md"], f["app/docs/a.yaml"], f["base/new.yaml"] = "b", "b", "b"
	if digestOf(t, f) != digest {
		t.Error("files that nothing names changed the digest")
	}
}

func TestRootsAndRenderable(t *testing.T) {
	source := pool.Source(overlay("components: [../c]", files{
		"c/kustomization.yaml": "kind: Component", "unused/kustomization.yaml": "kind: Component", "broken/Kustomization": "[",
		"loop/kustomization.yaml": "resources: [.]", "plain/x/a.yml": "", "docs/a.md": "", "docs/.b.yaml": "",
	}).fs())
	roots, err := source.Roots(t.Context())
	if want := []string{"app", "broken", "loop"}; err != nil || !slices.Equal(roots, want) {
		t.Errorf("got %q, %v, want %q", roots, err, want)
	}
	for dir, want := range map[string]bool{"app": true, "base": true, "broken": true, "plain": true, ".": true, "c": false, "docs": false, "gone": false, k: false} {
		if got, err := source.Renderable(dir); got != want || err != nil {
			t.Errorf("%s: got %t, %v", dir, got, err)
		}
	}
}

// Results are cached by digest, so the second tree of each pair is built in a pool that has seen
// none with its digest.
func TestOutcomeNeverChangesUnderOneDigest(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	names := slices.Sorted(maps.Keys(features))
	same := 0
	for range 12 {
		other := render.NewPool(render.Config{Workers: 1})
		for _, name := range names {
			before := mutate(rng, features[name].files, rng.IntN(2))
			after := mutate(rng, before, 1+rng.IntN(2))
			if digestOf(t, before) != digestOf(t, after) {
				continue
			}
			same++
			if a, b := outcome(t, pool, before), outcome(t, other, after); a != b {
				t.Fatalf("one digest for\n%q\n%q\nbut outcomes\n%s\n%s", before, after, a, b)
			}
		}
		other.Close()
	}
	if same < 50 {
		t.Errorf("only %d pairs had the same digest", same)
	}
}

func outcome(t *testing.T, p *render.Pool, f files) string {
	out, err := p.Source(f.fs()).YAML(t.Context(), "app", render.Options{})
	text := fmt.Sprint(string(out), err)
	wantParts(t, text, "!not among the inputs")
	return text
}

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

func mutate(rng *rand.Rand, f files, times int) files {
	f = maps.Clone(f)
	for range times {
		added := pick(rng, []string{"app/", "base/", "t/", "c/", "app/x/", ""}) +
			pick(rng, []string{"p.yaml", "q.yaml", "a.yaml", "web.yaml", "e.env", "README.md", "kustomization.yml", "KUSTOMIZATION.yaml"})
		name := pick(rng, append(slices.Sorted(maps.Keys(f)), added))
		switch rng.IntN(6) {
		case 0:
			delete(f, name)
		case 1:
			f[name] = strings.NewReplacer("7", "8", "one", "uno", "two", "dos", "three", "tres", "new", "old", "p.yaml", "q.yaml", "name: a", "name: z").Replace(f[name])
		case 2:
			f[name] = "-> " + pick(rng, []string{"p.yaml", "../base/web.yaml", "../../x"})
		default:
			f[added] = pick(rng, []string{scalePatch, imagePatch, configMap("n"), "resources: []"})
		}
	}
	return f
}

func FuzzDigest(f *testing.F) {
	for _, c := range features {
		f.Add(c.files[k], c.files["t/kustomization.yaml"])
	}
	f.Fuzz(func(t *testing.T, app, other string) {
		tree := overlay("", files{k: app, "t/kustomization.yaml": other, "t/t.yaml": other})
		before := digestOf(t, tree)
		if tree[k] += "\n#"; app != "submodule" && !strings.HasPrefix(app, "-> ") && digestOf(t, tree) == before {
			t.Error("an edit of the kustomization left the digest as it was")
		}
	})
}
