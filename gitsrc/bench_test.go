package gitsrc

import (
	"fmt"
	"io/fs"
	"testing"
)

func readAll(b *testing.B, r *Repo) {
	for _, rev := range []string{"HEAD~1", "HEAD"} {
		tree, err := r.Tree(rev)
		check(b, err)
		check(b, fs.WalkDir(tree, ".", func(name string, d fs.DirEntry, err error) error {
			if err == nil && !d.IsDir() {
				_, err = tree.ReadFile(name)
			}
			return err
		}))
	}
}

// An application has 8 directories and 14 files. Cold and warm read every file of two commits.
func BenchmarkMonorepo(b *testing.B) {
	for _, apps := range []int{100, 1000} {
		b.Run(fmt.Sprint(apps), func(b *testing.B) {
			c, set := newClone(b), files{}
			for app := range apps {
				for env := range 7 {
					dir := fmt.Sprintf("apps/%d/%d/", app, env)
					set[dir+"kustomization.yaml"], set[dir+"patch.yaml"] = numbered(dir, 10), numbered(dir, 30)
				}
			}
			c.commit(set)
			c.commit(files{"apps/1/1/patch.yaml": "changed"})
			c.git("gc")
			r := c.open()
			b.Run("cold", func(b *testing.B) {
				for b.Loop() {
					cold, err := Open(c.dir)
					check(b, err)
					readAll(b, cold)
					check(b, cold.Close())
				}
			})
			b.Run("warm", func(b *testing.B) {
				for b.Loop() {
					readAll(b, r)
				}
			})
			b.Run("worktree", func(b *testing.B) {
				for b.Loop() {
					_, err := r.WorkTree()
					check(b, err)
				}
			})
		})
	}
}
