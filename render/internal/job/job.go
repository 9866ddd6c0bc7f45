// Package job holds what a pool and its workers say to each other, and the limits that both keep.
package job

// Limits on one target.
const (
	MaxFileSize          = 16 << 20
	MaxKustomizationSize = 1 << 20
	MaxInputSize         = 128 << 20 // all files together
	MaxOutputSize        = 64 << 20  // all objects together, as JSON
	MaxObjects           = 10_000
	MaxDepth             = 200     // of YAML nesting
	MaxAliasNodes        = 200_000 // that aliases add to one file
	MaxCopySize          = 1 << 20 // that the copy operations of one JSON patch add
)

// Mount is where kustomize sees the root of the tree.
const Mount = "/slipway-tree"

// Request is one build.
type Request struct {
	Dir         string           // in the tree
	Entries     map[string]Entry // by every absolute path that kustomize may ask for
	LoadOutside bool
	OwnSchema   bool // a kustomization has an openapi field
}

// Entry says what is at a path. The zero Entry is a file that is absent and may be.
type Entry struct {
	Real   string // the absolute path with links resolved; a file's Data is in the entry for it
	Dir    bool
	Data   []byte
	Opaque bool   // a generator's data, which is not parsed as YAML
	MadeUp bool   // the kustomization that stands in for a plain directory
	Fault  string // fails a build that touches the path
}

// Response is the outcome of a Request. Its Warnings and Fault hold no Secret value.
type Response struct {
	Objects  [][]byte // JSON
	Warnings []string
	Fault    string
	Retire   bool // the worker must not be used again
}
