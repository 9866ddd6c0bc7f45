package worker

import (
	"bytes"
	_ "embed"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// vocabulary holds the words that kustomize and its parsers use in messages, in lower case.
//
//go:embed words.txt
var vocabulary string

const (
	maxMessage = 400
	hidden     = "…"
)

// filter keeps Secret values out of messages. In a broken file nobody can tell which text is
// secret, so it works the other way round: a word is shown only if it is known to be harmless,
// as one of kustomize's own, a part of a path in the tree, or an object's name.
type filter struct {
	known map[string]bool
}

func newFilter(f *files) filter {
	w := filter{known: map[string]bool{}}
	w.allow(vocabulary)
	for name, e := range f.req.Entries {
		if e.Real != "" && !e.MadeUp {
			w.allow(inTree(name))
		}
	}
	for _, name := range f.read {
		if e := f.req.Entries[name]; !e.Opaque {
			w.allowNames(e.Data, strings.HasSuffix(f.kustomization(name[:strings.LastIndex(name, "/")]), inTree(name)))
		}
	}
	return w
}

func pieces(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func (w filter) allow(text string) {
	for _, piece := range pieces(text) {
		w.known[piece] = true
	}
}

// allowNames learns the names in a file, and the keys of a kustomization, which may be misspelt.
func (w filter) allowNames(data []byte, keys bool) {
	for dec := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var root yaml.Node
		if dec.Decode(&root) != nil {
			return
		}
		w.allowIn(&root, "", keys)
	}
}

func (w filter) allowIn(n *yaml.Node, key string, keys bool) {
	switch key {
	case "data", "stringData", "binaryData", "literals", "value", "annotations", "openAPIV3Schema":
		return
	case "patch", "patchesStrategicMerge", "transformers", "generators":
		if n.Kind == yaml.ScalarNode {
			w.allowNames([]byte(n.Value), false)
		}
	case "apiVersion", "kind", "group", "version", "name", "namespace", "namePrefix", "nameSuffix",
		"path", "from", "fieldPath", "fieldPaths", "op", "behavior":
		if !strings.ContainsAny(n.Value, " \n") && (!strings.Contains(n.Value, "=") || strings.Contains(n.Value, "[")) {
			w.allow(n.Value)
		}
	}
	for i, child := range n.Content {
		if n.Kind != yaml.MappingNode {
			w.allowIn(child, key, keys)
		} else if i%2 == 1 {
			name := n.Content[i-1].Value
			if keys && (child.Tag != "!!null" || child.Line > n.Content[i-1].Line || n.Column == 1) && strings.TrimFunc(name, unicode.IsLetter) == "" {
				w.allow(name)
			}
			w.allowIn(child, name, keys)
		}
	}
}

var (
	// quotation begins where kustomize prints an object, a patch or a value.
	quotation = lazy("(?s)(?:\\n|\\\\n|&?(?:\\w+\\.)?\\w*\\{|map\\[|\\[patch: |(?:node|value)(?: contents)?:).*")
	snippet   = lazy("`[^`]*`")
	word      = lazy(`(?:line|index|column) \d{1,6}\b|[^\s'"(),:;]+`)
	hiddenRun = lazy(hidden + `(?:[\s'"(),:;]*` + hidden + `)+`)
)

// clean returns one short line in which every word that is not known is left out.
func (w filter) clean(text string) string {
	text = strings.ReplaceAll(strings.TrimSpace(text), "errors:\n  line", "errors: line")
	text = strings.Replace(text, ":\nkind should", ": kind should", 1)
	text = strings.Replace(text, ":\napiVersion for", ": apiVersion for", 1)
	text = quotation().ReplaceAllString(snippet().ReplaceAllString(text, hidden), " "+hidden)
	text = word().ReplaceAllStringFunc(text, func(s string) string {
		if strings.Contains(s, " ") || w.knows(s) {
			return s
		}
		return hidden
	})
	text = strings.Join(strings.Fields(hiddenRun().ReplaceAllString(text, hidden)), " ")
	if len(text) > maxMessage {
		text = strings.ToValidUTF8(text[:maxMessage], "") + hidden
	}
	return text
}

func (w filter) knows(s string) bool {
	parts := pieces(s)
	for _, piece := range parts {
		if !w.known[piece] {
			return false
		}
	}
	return len(parts) > 0 || len(s) == 1
}
