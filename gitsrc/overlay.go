package gitsrc

import (
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// An overlay adds the objects of a merge or a working tree to a store, in
// memory. It is not changed once a Tree has it.
type overlay struct {
	store *store
	dirs  map[hash][]entry
	blobs map[hash]blob
}

type blob struct {
	size int64
	read func() ([]byte, error)
}

func newOverlay(s *store) *overlay {
	return &overlay{s, map[hash][]entry{}, map[hash]blob{}}
}

// dir returns the entries of n: none, if it is not a directory.
func (o *overlay) dir(n node) ([]entry, error) {
	if dir, ok := o.dirs[n.id]; ok || !n.isDir() {
		return dir, nil
	}
	return o.store.dir(n.id)
}

func (o *overlay) blob(id hash) ([]byte, error) {
	if b, ok := o.blobs[id]; ok {
		return b.read()
	}
	return o.store.read(id, plumbing.BlobObject)
}

func (o *overlay) size(id hash) (int64, error) {
	if b, ok := o.blobs[id]; ok {
		return b.size, nil
	}
	return o.store.size(id)
}

func (o *overlay) addBlob(data []byte) hash {
	id := object{plumbing.BlobObject, data}.id()
	o.blobs[id] = blob{int64(len(data)), func() ([]byte, error) { return data, nil }}
	return id
}

func (o *overlay) addDir(dir []entry) node {
	slices.SortFunc(dir, byName)
	id := dirID(dir)
	o.dirs[id] = dir
	return node{filemode.Dir, id}
}

// edit returns root with the files at the given paths set or, for a zero node,
// removed. Paths that would be both file and directory go to clash.
func (o *overlay) edit(root node, at string, files map[string]node, clash func(string)) (node, error) {
	old, err := o.dir(root)
	if err != nil {
		return node{}, err
	}
	next, below := map[string]node{}, map[string]map[string]node{}
	for _, e := range old {
		next[e.name] = e.node
	}
	for file, n := range files {
		name, rest, nested := strings.Cut(file, "/")
		switch {
		case nested && below[name] == nil:
			below[name] = map[string]node{rest: n}
		case nested:
			below[name][rest] = n
		case n.exists() || !next[name].isDir():
			next[name] = n
		}
	}
	for name, files := range below {
		sub, err := o.edit(child(old, name), path.Join(at, name), files, clash)
		if err != nil {
			return node{}, err
		}
		switch empty := len(o.dirs[sub.id]) == 0; {
		case empty && next[name].isDir():
			delete(next, name)
		case empty:
		case next[name].exists() && !next[name].isDir():
			clash(path.Join(at, name))
		default:
			next[name] = sub
		}
	}
	var dir []entry
	for name, n := range next {
		if n.exists() {
			dir = append(dir, entry{name, n})
		}
	}
	return o.addDir(dir), nil
}

// compare reports each file that differs between two nodes. Equal
// directories are not read.
func (o *overlay) compare(at string, a, b node, report func(path string, a, b node)) error {
	if a == b {
		return nil
	}
	left, err := o.dir(a)
	if err != nil {
		return err
	}
	right, err := o.dir(b)
	if err != nil {
		return err
	}
	if a.isDir() {
		a = node{}
	}
	if b.isDir() {
		b = node{}
	}
	if a != b {
		report(at, a, b)
	}
	for _, e := range left {
		if other := child(right, e.name); other != e.node && err == nil {
			err = o.compare(path.Join(at, e.name), e.node, other, report)
		}
	}
	for _, e := range right {
		if !child(left, e.name).exists() && err == nil {
			err = o.compare(path.Join(at, e.name), node{}, e.node, report)
		}
	}
	return err
}
