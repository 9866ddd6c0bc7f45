package render_test

import (
	"errors"
	"flag"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/slipway-bot/slipway/render"
)

var (
	trees  = flag.String("trees", "../examples", "a `pattern` for the directories that TestNoAffectedTargetIsMissed copies and edits")
	rounds = flag.Int("rounds", 30, "how many times it edits each")
	budget = flag.Duration("budget", time.Minute, "when it moves on to the next, whatever rounds are left")
)

// A target whose digest survives random edits must render as it did. The judge is kustomize on the
// whole tree, since a worker sees only the inputs that were found.
func TestNoAffectedTargetIsMissed(t *testing.T) {
	t.Setenv("PATH", "") // with the transport below, this keeps the judge offline
	defer func(old http.RoundTripper) { http.DefaultTransport = old }(http.DefaultTransport)
	http.DefaultTransport = http.NewFileTransport(http.Dir(t.TempDir()))
	dirs := must(filepath.Glob(*trees))
	if len(dirs) == 0 {
		t.Fatalf("nothing matches %s", *trees)
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) { editAtRandom(t, dir) })
	}
}

func editAtRandom(t *testing.T, from string) {
	dir, rng, start := t.TempDir(), rand.New(rand.NewPCG(3, 4)), time.Now()
	if err := os.CopyFS(dir, os.DirFS(must(filepath.EvalSymlinks(from)))); err != nil {
		t.Fatal(err)
	}
	var names []string
	walked := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !strings.HasPrefix(name, ".git/") {
			names = append(names, name)
		}
		return err
	})
	original := pool.Source(os.DirFS(dir))
	roots := must(original.Roots(t.Context())) // scans them all, before any edit
	outputs := map[string]string{}
	var round, edits, affected, compared int
	for ; round < *rounds && time.Since(start) < *budget; round++ {
		// Edits beside a target's inputs are the likeliest to be missed.
		near := slices.DeleteFunc(must(original.Files(t.Context(), pick(rng, roots))), func(name string) bool { return !slices.Contains(names, name) })
		near = append(near, pick(rng, names))
		var undo []func()
		for range 1 + rng.IntN(4) {
			undo = append(undo, edit(t, rng, dir, pick(rng, pick(rng, [][]string{near, names}))))
		}
		edited, after := pool.Source(os.DirFS(dir)), map[string]string{}
		for _, root := range roots {
			if must(edited.Digest(t.Context(), root, render.Options{})) != must(original.Digest(t.Context(), root, render.Options{})) {
				affected++
			} else if time.Since(start) < *budget {
				after[root] = judge(dir, root)
			}
		}
		for _, back := range slices.Backward(undo) {
			back()
		}
		for root, got := range after {
			if outputs[root] == "" {
				outputs[root] = judge(dir, root)
			}
			if got != outputs[root] {
				t.Errorf("round %d: %s renders differently under the same digest", round, root)
			}
		}
		edits, compared = edits+len(undo), compared+len(after)
	}
	t.Logf("%d targets, %d rounds, %d edits: %d affected, %d unaffected and compared", len(roots), round, edits, affected, compared)
	if walked != nil || affected == 0 || compared == 0 {
		t.Errorf("too little was tested: %v", walked)
	}
}

// edit changes or deletes a file, or adds one beside it.
func edit(t *testing.T, rng *rand.Rand, dir, name string) (undo func()) {
	action := rng.IntN(4)
	if action == 0 {
		name = path.Join(path.Dir(name), pick(rng, []string{"added.yaml", "kustomization.yml", "params.env"}))
	}
	file := filepath.Join(dir, name)
	old, absent := os.ReadFile(file)
	put := func(data []byte, present bool) {
		err := os.RemoveAll(file)
		if present {
			err = errors.Join(err, os.WriteFile(file, data, 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	put([]byte(pick(rng, []string{string(old) + "\n---\n" + configMap("added"), strings.Replace(string(old), "name: ", "name: x", 1) + "\n"})), action != 1)
	return func() { put(old, absent == nil) }
}

func judge(dir, root string) (outcome string) {
	defer func() {
		if recover() != nil {
			outcome = "fails"
		}
	}()
	if text, _ := os.ReadFile(filepath.Join(dir, root, "kustomization.yaml")); strings.Contains(string(text), "openapi:") {
		defer openapi.ResetOpenAPI()
	}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), filepath.Join(dir, root))
	if err != nil {
		return "fails"
	}
	return "renders " + string(must(built.AsYaml()))
}
