package config

import "embed"

// The schemas are made from this package's types and their comments.
//
//go:generate go test -run TestSchemasAreCurrent -update
//go:embed *.schema.json
var schemas embed.FS

// Schema returns the JSON Schema of a file: "repo" or "server".
func Schema(name string) ([]byte, error) { return schemas.ReadFile(name + ".schema.json") }
