package cli_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-bot/slipway/differ"
)

// expectation is a case's expect.json. testdata/cases/README.md describes it.
type expectation struct {
	Changes                     []differ.Change
	Error                       bool
	Mentions, Strategy, Targets string
	NeverPrint                  []string `json:"never_print"`
	After                       []struct{ Get, Want string }
}

func TestCases(t *testing.T) {
	t.Parallel()
	found, err := filepath.Glob("testdata/cases/*/expect.json")
	if err != nil || len(found) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, file := range found {
		dir := filepath.Dir(file)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			s := parallelStory(t)
			var expect expectation
			text, err := os.ReadFile(file)
			s.must(err)
			s.must(json.Unmarshal(text, &expect))
			s.setUpCase(dir, expect)
			s.checkCase(filepath.Base(dir), expect)
		})
	}
}

func (s *story) setUpCase(dir string, expect expectation) {
	s.write(files{".slipway.yaml": fmt.Sprintf("targets:\n- path: %s\n  strategy: %s\n", path.Join("app", expect.Targets), cmp.Or(expect.Strategy, "auto"))})
	for _, side := range []string{"base", "head"} {
		s.must(s.clone.Copy("app", os.DirFS(filepath.Join(dir, side))))
		s.commit(nil)
	}
	script := func(name string) bool {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return false
		}
		cmd := exec.CommandContext(s.Context(), "sh", name)
		cmd.Dir = dir
		s.run(cmd, cluster.Kubeconfig).exits(0)
		return true
	}
	if !script("setup-instead.sh") {
		s.slipway("apply", "--head", s.base, "--wait=false").exits(0)
	}
	script("setup.sh")
}

func (s *story) checkCase(name string, expect expectation) {
	for _, form := range []string{"text", "markdown"} { // had either written anything, the next plan would be wrong
		s.plan("-o", form).omits(expect.NeverPrint...)
	}
	planned := s.plan().omits(expect.NeverPrint...)
	changes := planned.changes()
	applied := s.apply().omits(expect.NeverPrint...)
	for _, probe := range expect.After {
		s.await(probe.Get, probe.Want)
	}
	if expect.Error {
		if planned.code < 2 && !slices.ContainsFunc(changes, func(c differ.Change) bool { return c.Protected }) {
			s.Errorf("the plan shows neither an error nor a protected change:\n%s", planned.all)
		}
		if !strings.Contains(strings.ToLower(strings.ReplaceAll(planned.all, name, "")), strings.ToLower(expect.Mentions)) {
			s.Errorf("the plan does not mention %q:\n%s", expect.Mentions, planned.all)
		}
		applied.exits(2)
		return
	}
	identities := func(changes []differ.Change) (all []string) {
		for _, c := range changes {
			all = append(all, fmt.Sprintf("%s %s %s/%s", c.Action, c.Kind, c.Namespace, c.Name))
		}
		return slices.Sorted(slices.Values(all))
	}
	if got, want := identities(changes), identities(expect.Changes); !slices.Equal(got, want) {
		s.Errorf("got %q, want %q", got, want)
	}
	if slices.ContainsFunc(changes, func(c differ.Change) bool { return c.Diff == "" }) {
		s.Errorf("a change has no diff:\n%s", planned.all)
	}
	planned.exits(min(len(expect.Changes), 1))
	applied.exits(0)
}
