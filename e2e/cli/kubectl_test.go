package cli_test

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// command runs a line of arguments for slipway or kubectl in the story's directory and namespace.
// The line may start with settings of the environment.
func (s *story) command(program, line string, stdin ...string) outcome {
	s.Helper()
	words, kubeconfig := strings.Fields(s.expand(line)), s.kubeconfig
	if program == kubectl {
		kubeconfig = cluster.Kubeconfig
	}
	verb := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") })
	cmd := exec.CommandContext(s.Context(), "env", slices.Insert(words, verb, program, "-n", s.ns)...)
	cmd.Dir, cmd.Stdin = s.clone.Dir, strings.NewReader(s.expand(docs(stdin...)))
	return s.run(cmd, kubeconfig)
}

var (
	diffHeader  = regexp.MustCompile(`^(?:\+\+\+ \S*/(\S+)|---).*`)
	bookkeeping = regexp.MustCompile(`^[-+<>] {2,3}(generation|uid|creationTimestamp):`)
)

// changedLines are a diff's file names and changed lines, without the server's bookkeeping.
func (o outcome) changedLines() (changed []string) {
	for line := range strings.Lines(o.stdout) {
		if strings.ContainsAny(line[:1], "+-<>") && line != "---\n" && !bookkeeping.MatchString(line) {
			changed = append(changed, strings.TrimSpace(diffHeader.ReplaceAllString(line, "$1")))
		}
	}
	return changed
}

// diffsAlike runs both programs' diff, and returns slipway's outcome.
func (s *story) diffsAlike(code int, line string, stdin ...string) outcome {
	s.Helper()
	theirs, ours := s.command(kubectl, line, stdin...).exits(code), s.command(binary, line, stdin...).exits(code)
	if !slices.Equal(theirs.changedLines(), ours.changedLines()) {
		s.Errorf("%s: kubectl shows\n%s\nand slipway\n%s", line, theirs.all, ours.all)
	}
	return ours
}

func TestKubectlDiffInputs(t *testing.T) {
	s := parallelStory(t)
	s.kubectl("apply -f -", configMap("a", "k: old"), configMap("b", "k: old")).exits(0)
	s.write(files{
		"in/a.yaml":    "\ufeff---\r\n# nothing\r\n---\r\n" + configMap("a, labels: {tier: web}", "k: new") + "\r\n",
		"in/notes.txt": "not: [a manifest",
		"in/deep/list.json": `{"apiVersion": "v1", "kind": "List", "items": [
			{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}, "data": {"k": "new"}},
			{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "$NS", "namespace": "other"}}]}`,
		"base/kustomization.yaml": "configMapGenerator: [{name: made, literals: [k=v]}]",
		"over/kustomization.yaml": "resources: [../base]\nnamePrefix: x-",
	})
	web := httptest.NewServer(http.FileServer(http.Dir(s.clone.Dir)))
	defer web.Close()

	s.diffsAlike(0, "diff -f -", configMap("a", "k: old"))
	s.diffsAlike(0, "diff -f -")
	s.diffsAlike(1, "diff -f in").says("v1.ConfigMap.$NS.a", "+  k: new").omits("ClusterRole")
	s.diffsAlike(1, "diff -R -f in").says("v1.ConfigMap.$NS.b", "rbac.authorization.k8s.io.v1.ClusterRole..$NS")
	s.diffsAlike(1, "diff -R -f in -l tier=web").omits("ClusterRole")
	s.diffsAlike(1, "diff -f in/*.yaml -f "+web.URL+"/in/deep/list.json").says("$NS.a", "$NS.b")
	s.diffsAlike(1, "diff -k over").says("x-made-")
	for _, bad := range []string{"", "-f missing", "-f in/notes.txt", "-k in", "-k over -f in", "-f in --force-conflicts", "-f in --as nobody", "-f in --context none"} {
		s.diffsAlike(2, "diff "+bad)
	}
	s.diffsAlike(2, "diff -f -", configMap("a, namespace: other", "")).says("--namespace")
	s.diffsAlike(2, "diff -f -", configMap("a, annotations: {count: 1}", "k: old")).says("quotes")
	s.command(binary, "diff -f "+web.URL+"/missing?key=hunter2").exits(2).says("404").omits("hunter2")
	s.command(binary, "diff -f -", configMap("Bad_1", ""), configMap("a", "k: new"), configMap("Bad_2", "")).exits(2).says("Bad_1", "Bad_2", "+  k: new")
}

func TestKubectlDiffMerges(t *testing.T) {
	s := parallelStory(t)
	paused := func(containers string) string {
		return workload("Deployment", "web", "replicas: 0", "containers: ["+containers+"]")
	}
	s.kubectl("apply -f -", definition("Namespaced", "size: {type: integer}, colour: {type: string}"),
		paused("{name: main, image: web, env: [{name: A, value: a}, {name: B, value: b}], resources: {limits: {cpu: 1}}}"),
		service("ports: [{name: a, port: 80}, {name: b, port: 81}]")).exits(0)
	s.kubectl(`patch deployment web -p {"spec":{"template":{"spec":{"containers":[{"name":"side","image":"side"}]}}}}`).exits(0)
	s.kubectl("wait --for=condition=Established crd/widgets.$NS.example.com").exits(0)
	s.kubectl("apply -f -", widget("w", "size: 1, colour: red")).exits(0)
	s.await("deployment/web -o jsonpath={.status.observedGeneration}", "2")

	next := paused("{name: main, image: next, env: [{name: B, value: b}], resources: {limits: {cpu: 2000m}}}")
	s.diffsAlike(1, "diff -f -", next, widget("w", "size: 2")).says("-        - name: A", "-  colour: red").omits("-        name: side", "generation")
	// Two algorithms may pair these lines differently, so both sides get the same one.
	s.diffsAlike(1, "KUBECTL_EXTERNAL_DIFF=diff diff -f -", definition("Namespaced", "size: {type: string}")).says("colour")
	s.diffsAlike(1, "diff -f -", service("ports: [{name: a, port: 80, targetPort: 81}, {name: b, port: 81}]")).says("+    targetPort: 81")
	s.diffsAlike(2, "diff -f -", deployment("other", "")).says("spec.selector")

	s.kubectl("apply --server-side --field-manager=team -f -", configMap("a", "k: old, gone: x")).exits(0)
	s.diffsAlike(2, "diff --server-side -f -", configMap("a", "k: new")).says(`conflict with "team"`)
	s.diffsAlike(1, "diff --server-side --force-conflicts -f -", configMap("a", "k: new")).omits("-  gone")
	s.diffsAlike(1, "diff --server-side --field-manager=team -f -", configMap("a", "k: new")).says("-  gone")
}

// editBefore changes the ConfigMap a, once, just before slipway's first request with a method.
func (s *story) editBefore(method string) *proxy {
	edited := false
	return s.watch(func(request string) bool {
		if strings.HasPrefix(request, method) && !edited {
			edited = true
			s.kubectl("label configmap a meanwhile=edited")
		}
		return false
	})
}

func TestKubectlCommandsRetryOnConflict(t *testing.T) {
	s := parallelStory(t)
	s.kubectl("apply -f -", configMap("a", "k: old")).exits(0)
	seen := s.editBefore("PATCH")
	s.command(binary, "diff -f -", configMap("a", "k: new")).exits(1).omits("+    meanwhile")
	if patches, writes := seen.requests(holding("PATCH")), seen.requests(isWrite); len(patches) != 2 || len(writes) > 0 {
		t.Errorf("want two dry runs and no write, got %q and %q", patches, writes)
	}
	s.kubectl("label configmap a meanwhile-").exits(0)
	seen = s.editBefore("PUT")
	s.command(binary, "replace -f -", configMap("a", "k: new")).exits(0)
	if puts := seen.requests(holding("PUT")); len(puts) != 2 {
		t.Errorf("want two PUTs, got %q", puts)
	}
}

func TestKubectlExternalDiff(t *testing.T) {
	s := parallelStory(t)
	s.kubectl("apply -f -", configMap("a", "k: old")).exits(0)
	const line = "KUBECTL_EXTERNAL_DIFF=diff diff -f -"
	s.diffsAlike(0, line, configMap("a", "k: old"))
	s.diffsAlike(1, line, configMap("a", "k: new"), configMap("b", "k: added")).says("/v1.ConfigMap.$NS.a", "<   k: old", ">   k: new", ">   k: added")
	s.diffsAlike(0, "KUBECTL_EXTERNAL_DIFF=true diff -f -", configMap("a", "k: new"))
	s.diffsAlike(2, "KUBECTL_EXTERNAL_DIFF=no-such-program diff -f -", configMap("a", "k: new"))
}

func TestKubectlCommandsHideSecrets(t *testing.T) {
	s := parallelStory(t)
	values := []string{"hunter2", "aHVudGVyM", "918273645"}
	with := func(fields string) string { return manifest("v1", "Secret", "db", fields) }
	s.kubectl("apply -f -", with("stringData: {a: hunter2-old}")).exits(0)
	next := with("stringData: {a: hunter2-new}")
	s.write(files{"k/kustomization.yaml": "secretGenerator: [{name: db, literals: [hunter2]}]"})
	s.command(binary, "diff -k k").exits(2).omits(values...)
	s.command(binary, "diff -f -", next).exits(1).says("*** (after)").omits(values...)
	s.command(binary, "KUBECTL_EXTERNAL_DIFF=diff diff -f -", next).exits(1).says("*** (after)").omits(values...)
	for _, flags := range []string{"-o yaml --dry-run=client", "-o json --save-config", "-o yaml --force --save-config"} {
		s.command(binary, "replace -f - "+flags, next).exits(0).says("***").omits(values...).omits("stringData")
	}
	nested := manifest("v1", "ConfigMap", "c", "template: {apiVersion: v1, kind: Secret, stringData: {a: hunter2}}")
	s.command(binary, "replace -f - -o yaml --dry-run=client --save-config", nested).exits(0).says("last-applied").omits(values...)
	s.await("secret/db -o jsonpath={.data.a}", "aHVudGVyMi1uZXc=")
	for _, bad := range []string{
		with("stringData: {a: 918273645}"), with("data: {a: hunter2!}"), with("stringData: {a: *hunter2}"), with("stringData: {a: !!int hunter2}"),
		with("stringData: {[hunter2]: a}"), with("stringData: {a=hunter2: b}"), with("stringData: {a: hunter2}, type: 5"), with(`stringData: {a: "hunter2}`),
		"stringData: {a: hunter2}", "--- hunter2", `{"kind": "Secret", "stringData": {"a": hunter2"`,
	} {
		for _, line := range []string{"diff -f -", "diff --server-side -f -", "replace -f -", "replace --force -f -"} {
			s.command(binary, line, bad).exits(2).omits(values...)
		}
	}
}
