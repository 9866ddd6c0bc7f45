//go:build octokit

package forge_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/slipway-bot/slipway/internal/forge"
	"github.com/slipway-bot/slipway/internal/sandbox"
	"github.com/slipway-bot/slipway/internal/sandbox/githubsim"
)

// With this tag, every exchange of every test with the stand-in must fit GitHub's description.
func init() {
	watchStandIn = func(t *testing.T, sim *githubsim.Server) {
		spec, err := description()
		if err != nil {
			t.Fatalf("%v: run scripts/octokit.sh", err)
		}
		sim.Observe(func(e githubsim.Exchange) {
			if err := validate(spec, e); err != nil {
				t.Errorf("%s %s gave %d: %.600s", e.Request.Method, e.Request.URL, e.Status, err)
			}
		})
	}
}

func octokitFile(name string) ([]byte, error) {
	root, err := sandbox.Root()
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(root, ".tools", "octokit", name))
}

var description = sync.OnceValues(func() (*openapi3.T, error) {
	data, err := octokitFile("openapi.json")
	if err != nil {
		return nil, err
	}
	return openapi3.NewLoader().LoadFromData(data)
})

var placeholder = regexp.MustCompile(`^\{([^{}]+)\}$`)

// match returns the parameters of a path that fits template, or nil.
func match(template string, path []string) map[string]string {
	parts, params := strings.Split(template, "/"), map[string]string{}
	if !slices.EqualFunc(parts, path, func(part, value string) bool {
		if name := placeholder.FindStringSubmatch(part); name != nil {
			params[name[1]] = value
			return true
		}
		return part == value
	}) {
		return nil
	}
	return params
}

// findRoute prefers the template with the fewest parameters. kin-openapi's routers first validate
// the whole description, which is slow.
func findRoute(spec *openapi3.T, request *http.Request) (route *routers.Route, params map[string]string) {
	path := strings.Split(strings.TrimPrefix(request.URL.EscapedPath(), "/api/v3"), "/")
	for template, item := range spec.Paths.Map() {
		operation := item.GetOperation(request.Method)
		if found := match(template, path); operation != nil && found != nil && (route == nil || len(found) < len(params)) {
			route, params = &routers.Route{Spec: spec, Path: template, PathItem: item, Method: request.Method, Operation: operation}, found
		}
	}
	return route, params
}

func validate(spec *openapi3.T, e githubsim.Exchange) error {
	ctx := context.Background()
	request := e.Request.Clone(ctx)
	request.Body = io.NopCloser(bytes.NewReader(e.RequestBody))
	route, params := findRoute(spec, request)
	if route == nil {
		return routers.ErrPathNotFound
	}
	// The description leaves out many refusals, but no success.
	options := &openapi3filter.Options{IncludeResponseStatus: e.Status < 300, SkipSettingDefaults: true}
	in := &openapi3filter.RequestValidationInput{Request: request, PathParams: params, Route: route, Options: options}
	if err := openapi3filter.ValidateRequest(ctx, in); err != nil {
		return err
	}
	out := &openapi3filter.ResponseValidationInput{RequestValidationInput: in, Status: e.Status, Header: e.Header, Options: options}
	return openapi3filter.ValidateResponse(ctx, out.SetBodyBytes(e.Body))
}

func TestDescriptionCatchesMistakes(t *testing.T) {
	f := &fixture{T: t}
	spec := must(description())(f)
	for _, c := range []struct {
		path, request, answer string
		fits                  bool
	}{
		{"/app/installations/1/access_tokens", `{"repositories":["a"]}`, `{"token":"t","expires_at":"x"}`, true},
		{"/app/installations/1/access_tokens", `{"repositories":"a"}`, `{"token":"t","expires_at":"x"}`, false},
		{"/app/installations/1/access_tokens", `{"repositories":["a"]}`, `{"token":"t"}`, false},
		{"/app/installations/1/tokens", `{}`, `{}`, false},
	} {
		request := must(http.NewRequest(http.MethodPost, "/api/v3"+c.path, nil))(f)
		request.Header.Set("Content-Type", "application/json")
		err := validate(spec, githubsim.Exchange{
			Request: request, RequestBody: []byte(c.request), Status: http.StatusCreated, Header: request.Header, Body: []byte(c.answer),
		})
		if (err == nil) != c.fits {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}

func TestGitHubsExamplePayloads(t *testing.T) {
	f, parser, _ := parsers(t)
	var events []struct {
		Name     string
		Examples []json.RawMessage
	}
	f.ok(json.Unmarshal(must(octokitFile("webhooks-examples.json"))(f), &events))
	counts := map[string]int{}
	for _, event := range events {
		for _, body := range event.Examples {
			got := must(parser.ParseEvent(headers(event.Name, sign(sha256.New, secret, string(body))), body))(f)
			if got.Kind == forge.Ignored {
				continue
			}
			counts[event.Name+" "+string(got.Kind)]++
			complete := map[forge.EventKind]bool{
				forge.Pushed:      got.Branch == "master" && len(got.Commit) == 40 && got.Pusher == "codertocat",
				forge.PullTouched: got.Pull > 0,
				forge.Queued:      got.Pull == 104 && got.Branch == "main" && len(got.Before+got.Commit) == 80,
				forge.Rerun:       len(got.Commit) == 40,
			}
			if !complete[got.Kind] || !strings.Contains(got.Repo, "/") || got.Repo != strings.ToLower(got.Repo) {
				t.Errorf("%s gave %+v", event.Name, got)
			}
		}
	}
	// The examples' other pushes are of tags, and their comments are on issues.
	same(f, counts, map[string]int{
		"push push": 2, "pull_request pull": 29, "pull_request_review pull": 4,
		"merge_group queue": 2, "check_run rerun": 2, "check_suite rerun": 2,
	})
}
