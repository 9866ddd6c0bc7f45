package view_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/slipway-bot/slipway/internal/mask"
	"github.com/slipway-bot/slipway/internal/object"
	"github.com/slipway-bot/slipway/internal/view"
)

func parse(t *testing.T, flow string) (fields object.Fields) {
	t.Helper()
	if err := yaml.Unmarshal([]byte("{"+flow+"}"), &fields); err != nil {
		t.Fatal(err)
	}
	return fields
}

func TestCleanDropsNoiseFromACopy(t *testing.T) {
	const noisy = `apiVersion: apps/v1, kind: Deployment, spec: {replicas: 1}, status: {replicas: 1}, metadata: {name: web, uid: u, generation: 2,
		managedFields: [], labels: {}, annotations: {deployment.kubernetes.io/revision: "3", ` + mask.LastApplied + `: "{}"}}`
	live := &unstructured.Unstructured{Object: parse(t, noisy)}
	want := parse(t, "apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 1}")
	if diff := cmp.Diff(want, view.Clean(live)) + cmp.Diff(parse(t, noisy), live.Object); diff != "" {
		t.Error(diff)
	}
}

func TestDiffPointsAtTheLineInsideAText(t *testing.T) {
	from, to := parse(t, `file: "a \n\tb\r\nold\n\e[0m\n"`), parse(t, `file: "a \n\tb\r\nnew\n\e[0m\n"`)
	got := view.Diff(view.Side{Label: "live x", Fields: from}, view.Side{Label: "merged\nx", Fields: to}, nil)
	want := "--- live x\n+++ merged x\n@@ -1,5 +1,5 @@\n file: |\n   a␠\n   \tb␍\n-  old\n+  new\n   <U+001B>[0m\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestDiffMasksACopy(t *testing.T) {
	fields := parse(t, "apiVersion: v1, kind: Secret, data: {key: hunter2}")
	got := view.Diff(view.Side{Label: "live"}, view.Side{Label: "merged", Fields: fields}, nil)
	if !strings.HasPrefix(got, "--- /dev/null\n") || !strings.Contains(got, "+  key: '***'\n") {
		t.Errorf("got\n%s", got)
	}
	if value := object.ParsePath("data.key").Text(fields); value != "hunter2" {
		t.Errorf("the object now holds %q", value)
	}
}
