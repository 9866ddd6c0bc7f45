package worker

import (
	"bytes"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"
)

// separator is the line at which kustomize splits a file. Of each part it reads one document and
// drops the rest in silence, which would make those objects look deleted.
var separator = lazy(`\n---.*\n`)

// hiddenEnds are the signs of whatever else can end a document: a carriage return alone, UTF-16,
// an end marker, or a document in braces. They spare nearly all files a second parse.
var hiddenEnds = []string{"\r-", "\r.", "\x00", "\n...", "\n{"}

// checkDocuments refuses a file that kustomize would read only in part. It returns a clause that
// can follow the file's path, or "".
func checkDocuments(data []byte) string {
	suspect := bytes.HasPrefix(bytes.TrimLeft(data, "\ufeff \t\r\n"), []byte("{"))
	for _, end := range hiddenEnds {
		suspect = suspect || bytes.Contains(data, []byte(end))
	}
	if !suspect {
		return ""
	}
	for _, part := range separator().Split(string(data), -1) {
		decoder := yaml.NewDecoder(bytes.NewBufferString(part))
		if decoder.Decode(new(yaml.Node)) != nil {
			continue // kustomize reports bad syntax
		}
		for {
			var next yaml.Node
			err := decoder.Decode(&next)
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil || next.Content[0].Tag != "!!null" {
				return "has a document that kustomize would skip; save it as UTF-8 with LF or CRLF line ends, and put a line of --- between documents"
			}
		}
	}
	return ""
}
