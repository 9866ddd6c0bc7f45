package worker

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

var errOffline = errors.New("remote references are not allowed")

// RoundTrip answers kustomize's requests from what the parent fetched, and never connects.
func (f *files) RoundTrip(req *http.Request) (*http.Response, error) {
	for address, name := range f.req.Remotes {
		if u, err := url.ParseRequestURI(address); err == nil && u.String() == req.URL.String() && !f.req.Entries[name].Dir {
			data, err := f.content(name)
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(data))}, err
		}
	}
	return nil, errOffline
}

var includeFields = []string{"resources", "bases", "components", "generators", "transformers", "validators"}

// localize points a kustomization's remote bases at the directories that the parent fetched,
// since kustomize would run git. What cannot be parsed is left for kustomize to report.
func (f *files) localize(dir string, data []byte) []byte {
	var fields map[string]json.RawMessage
	if text, err := yaml.YAMLToJSON(data); err != nil || json.Unmarshal(text, &fields) != nil {
		return data
	}
	changed := false
	for key, value := range fields {
		var items []string
		if !slices.Contains(includeFields, strings.ToLower(key)) || json.Unmarshal(value, &items) != nil {
			continue
		}
		for i, item := range items {
			if base := f.req.Remotes[item]; f.req.Entries[base].Dir {
				relative, _ := filepath.Rel(dir, base) // both are absolute
				items[i], changed = "./"+filepath.ToSlash(relative), true
			}
		}
		fields[key], _ = json.Marshal(items) // strings always marshal
	}
	if changed {
		data, _ = json.Marshal(fields) // each part is valid JSON
	}
	return data
}
