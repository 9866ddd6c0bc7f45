// Package examples holds the sample repository that the demo deploys.
package examples

import "embed"

// Files holds the repository, under deploy.
//
//go:embed all:deploy
var Files embed.FS
