package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/slipway-bot/slipway/internal/forge"
	"github.com/slipway-bot/slipway/internal/report"
)

func TestARemoteThatMovesVoidsTheApproval(t *testing.T) {
	var version atomic.Int32
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "{apiVersion: v1, kind: ConfigMap, metadata: {name: remote}, data: {version: v%d}}\n", version.Load())
		if version.Load() < 2 {
			fmt.Fprint(w, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: dropped}}")
		}
	}))
	t.Cleanup(remote.Close)
	s := newStory(t, onGitHub, oneApproval, func(s *story) { s.bot.Config.AllowRemote = []string{remote.URL} }).start()
	approved := func() *change {
		pull := s.open()
		pull.planned("pin")
		pull.ask(writer, "/slipway approve", "Approved")
		s.status(pull.head, "approval", forge.Success, "")
		return pull
	}
	s.must(s.clone.Edit("apps/web/production/kustomization.yaml", "[app.yaml]", "[app.yaml, "+remote.URL+"/map.yaml]"))
	pull := approved()

	version.Add(1)
	tip := pull.merge("squash")
	pull.rolled("held", "not approved")
	s.lacks(s.in(production, "get", "configmaps"), "remote")
	pull.await(report.PlanMarker, "version: v1")
	pull.ask(writer, "/slipway approve", "Approved")
	s.status(tip, "rollout", forge.Success, "")
	s.holds(s.in(production, "get", "configmap", "remote", "-o", "yaml"), "version: v1")

	// It can also move after the merge, while the change waits.
	s.edit("web", "web:1.0", "web:1.1", production)
	pull = approved()
	pull.ask(writer, "/slipway pause", "accepted")
	tip = pull.merge("squash")
	pull.rolled("paused")
	version.Add(1)
	pull.ask(writer, "/slipway resume", "accepted")
	pull.rolled("held", "not approved")
	s.runs("web", production, "1.0")
	pull.await(report.PlanMarker, "version: v2", "1 to delete", "dropped")
	pull.ask(writer, "/slipway approve", "Approved")
	s.status(tip, "rollout", forge.Success, "")
	s.holds(s.in(production, "get", "configmap", "remote", "-o", "yaml"), "version: v2")
}
