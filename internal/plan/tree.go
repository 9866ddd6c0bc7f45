// Package plan selects the affected targets of two trees, pairs their objects and has them diffed.
// The server and the command line both use it.
package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/slipway-bot/slipway/differ"
	"github.com/slipway-bot/slipway/internal/config"
	"github.com/slipway-bot/slipway/render"
)

// Key identifies a target within a repository.
type Key struct{ Cluster, Path string }

// Compare orders keys by path, then cluster.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Path, other.Path), cmp.Compare(k.Cluster, other.Cluster))
}

// Target is one directory deployed to one cluster, with its settings.
type Target struct {
	Key
	Name        string
	Namespace   string
	Strategy    differ.Strategy
	Prune       bool
	LoadOutside bool
}

// Loader opens trees.
type Loader struct {
	Pool *render.Pool
	// Rules stands in for each tree's own .slipway.yaml.
	Rules *config.Repo
	// Guess makes a target of every kustomization that no other includes, where there are no rules.
	Guess bool
	// Cluster is the cluster of targets that name none.
	Cluster string
}

// Tree is one state of a repository.
type Tree struct {
	// Targets has every directory that the rules match.
	Targets map[Key]Target
	// Fault is what is wrong with the tree's .slipway.yaml. It then has no targets.
	Fault error
	// Warnings name the rules that match nothing.
	Warnings []string

	loader  Loader
	files   fs.FS
	source  *render.Source
	earlier *render.Source // what source is the Next of, if any
	rules   *config.Repo
	guessed bool           // the rules come from Loader.Guess
	missing map[Key]Target // named by a rule, but not there
}

// Load finds the targets in files. With nil it returns the state before a repository's first commit.
func (l Loader) Load(ctx context.Context, files fs.FS) (*Tree, error) {
	return (&Tree{loader: l}).Next(ctx, files)
}

// Next loads another state of the repository. It is quicker than Load where little differs from t.
func (t *Tree) Next(ctx context.Context, files fs.FS) (*Tree, error) {
	next := &Tree{loader: t.loader, files: files, Targets: make(map[Key]Target, len(t.Targets)), missing: map[Key]Target{}}
	switch {
	case files == nil:
		return next, nil
	case t.source == nil:
		next.source = t.loader.Pool.Source(files)
	default:
		next.source, next.earlier = t.source.Next(files), t.source
	}
	next.rules = t.loader.Rules
	if next.rules == nil {
		if err := next.readRules(ctx); err != nil {
			return nil, err
		}
	}
	return next, next.findTargets()
}

// Configured reports whether the tree has rules, even faulty ones.
func (t *Tree) Configured() bool { return t.rules != nil || t.Fault != nil }

// Blank reports whether the tree has no rules, and none could be guessed.
func (t *Tree) Blank() bool { return !t.Configured() || (t.guessed && len(t.Targets) == 0) }

// Floats reports whether a remote reference that the tree has resolved so far could move.
func (t *Tree) Floats() bool { return t.source != nil && t.source.Floats() }

// Keys lists the targets in order.
func (t *Tree) Keys() []Key { return slices.SortedFunc(maps.Keys(t.Targets), Key.Compare) }

func (t *Tree) readRules(ctx context.Context) error {
	entries, err := fs.ReadDir(t.files, ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == config.RepoFile && !entry.Type().IsRegular():
			t.Fault = fmt.Errorf("%s must be a file, not a link or a directory", name)
			return nil
		case name == config.RepoFile:
			text, err := fs.ReadFile(t.files, name)
			if err != nil {
				return err
			}
			if t.rules, t.Fault = config.ParseRepo(name, text); t.Fault != nil {
				t.rules = nil
			}
			return nil
		case strings.EqualFold(name, config.RepoFile) || strings.EqualFold(name, ".slipway.yml"):
			t.Fault = fmt.Errorf("%s is not read: rename it to %s", name, config.RepoFile)
		}
	}
	if t.Fault != nil || !t.loader.Guess {
		return nil //nolint:nilerr // a fault in the file is the tree's, not the loader's
	}
	roots, err := t.source.Roots(ctx)
	t.rules, t.guessed = &config.Repo{}, true
	for _, root := range roots {
		t.rules.Targets = append(t.rules.Targets, config.Rule{Path: wildcards.Replace(root), Strategy: differ.Auto})
	}
	return err
}

// wildcards escapes a directory's name for use as a rule's path.
var wildcards = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

func (t *Tree) findTargets() error {
	if t.rules == nil {
		return nil
	}
	for _, rule := range t.rules.Targets {
		dirs, err := expand(t.files, rule.Glob())
		if err != nil {
			return err
		}
		found := false
		for _, dir := range dirs {
			target, matches := t.target(rule, dir)
			if !matches {
				continue
			}
			// A directory that cannot be read stays a target, so that its render says why.
			if renderable, err := t.source.Renderable(dir); renderable || err != nil || rule.Literal() {
				t.Targets[target.Key], found = target, true
			}
		}
		if !found {
			t.Warnings = append(t.Warnings, fmt.Sprintf("the path %s in %s matches no directory with manifests", rule.Path, config.RepoFile))
		}
		if target, _ := t.target(rule, rule.Path); rule.Literal() && len(dirs) == 0 {
			t.missing[target.Key] = target
		}
	}
	return nil
}

func (t *Tree) target(rule config.Rule, dir string) (Target, bool) {
	cluster, matches := rule.Match(dir)
	return Target{
		Key: Key{cmp.Or(cluster, t.loader.Cluster), dir}, Name: cmp.Or(rule.Name, dir), Namespace: rule.Namespace,
		Strategy: rule.Strategy, Prune: rule.Prune == nil || *rule.Prune, LoadOutside: rule.LoadOutside,
	}, matches
}

// expand lists the directories that a pattern matches. Unlike fs.Glob it does not take a directory
// that it cannot read for an empty one, which would make its targets look deleted.
func expand(files fs.FS, pattern string) ([]string, error) {
	dirs := []string{"."}
	if pattern == "." {
		return dirs, nil
	}
	for segment := range strings.SplitSeq(pattern, "/") {
		var next []string
		for _, dir := range dirs {
			entries, err := fs.ReadDir(files, dir)
			if err != nil {
				if info, statErr := fs.Lstat(files, dir); statErr == nil && !info.IsDir() {
					continue // a submodule, or a link to a file or out of the tree
				}
				return nil, err
			}
			for _, entry := range entries {
				name := entry.Name()
				if dir != "." {
					name = dir + "/" + name
				}
				if matches, _ := path.Match(segment, entry.Name()); matches && !isFile(files, name, entry) {
					next = append(next, name)
				}
			}
		}
		dirs = next
	}
	return dirs, nil
}

func isFile(files fs.FS, name string, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.Type().IsRegular()
	}
	info, err := fs.Stat(files, name)
	return err == nil && info.Mode().IsRegular()
}

// Fate says what becomes of the objects of a target that the tree no longer has: they are pruned
// only if its manifests are gone and no rule for its path forbids it. Otherwise it is let go.
func (t *Tree) Fate(key Key) (prune bool, _ error) {
	stays, err := t.source.Renderable(key.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if stays {
		return false, nil
	}
	prune = true
	for _, rule := range t.rules.Targets {
		if target, matches := t.target(rule, key.Path); matches && target.Key == key {
			prune = target.Prune
		}
	}
	return prune, nil
}
