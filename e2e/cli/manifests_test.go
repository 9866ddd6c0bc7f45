package cli_test

import (
	"fmt"
	"strings"
)

func docs(manifests ...string) string { return strings.Join(manifests, "\n---\n") + "\n" }

// app is the target apps/a with some objects.
func app(manifests ...string) files { return files{"apps/a/objects.yaml": docs(manifests...)} }

// manifest takes its fields as the inside of a YAML flow map. A name may be followed by more metadata.
// The comment keeps readers from taking the document for JSON.
func manifest(version, kind, name, fields string) string {
	return fmt.Sprintf("# flow style\n{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}", version, kind, name, fields)
}

func configMap(name, data string) string {
	return manifest("v1", "ConfigMap", name, "data: {"+data+"}")
}

func namespace(name string) string { return manifest("v1", "Namespace", name, "") }

func service(spec string) string { return manifest("v1", "Service", "web", "spec: {"+spec+"}") }

// workload is named web. Its pods have the label app, and the given spec.
func workload(kind, label, spec, pod string) string {
	return manifest("apps/v1", kind, "web", fmt.Sprintf(
		"spec: {selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {%s}}, %s}", label, pod, spec))
}

func container(fields string) string { return "containers: [{name: main, image: web, " + fields + "}]" }

func image(name string) string { return "containers: [{name: main, image: " + name + "}]" }

func deployment(label, spec string) string { return workload("Deployment", label, spec, container("")) }

func withPod(pod string) string { return workload("Deployment", "web", "", pod) }

func statefulSet(spec string, claims ...string) string {
	for i, name := range claims {
		claims[i] = "{metadata: {name: " + name + "}, spec: " + claimSpec + "}"
	}
	return workload("StatefulSet", "web", "volumeClaimTemplates: ["+strings.Join(claims, ", ")+"], "+spec, container(""))
}

const claimSpec = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"

// bound is a claim with a volume of 2Gi for it.
func bound(size string) string {
	const spec = "spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], "
	return docs(manifest("v1", "PersistentVolume", "$NS", spec+"capacity: {storage: 2Gi}, hostPath: {path: /data}}"),
		manifest("v1", "PersistentVolumeClaim", "data", spec+"resources: {requests: {storage: "+size+"}}}"))
}

func awaitBound(s *story) { s.await("pvc/data -o jsonpath={.status.phase}", "Bound") }

func storageClass(fields string) string {
	return manifest("storage.k8s.io/v1", "StorageClass", "$NS", "provisioner: kubernetes.io/no-provisioner, "+fields)
}

func secretQuota(hard string) string {
	return manifest("v1", "ResourceQuota", "q", "spec: {hard: {secrets: "+hard+"}}")
}

func awaitQuota(s *story) { s.await("quota/q -o jsonpath={.status.used.secrets}", "0") }

func job(name string) string {
	return manifest("batch/v1", "Job", "migrate", "spec: {template: {spec: {restartPolicy: Never, "+image(name)+"}}}")
}

const rbac = "rbac.authorization.k8s.io/v1"

func role(name string) string {
	return manifest(rbac, "Role", name, `rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`)
}

func binding(role string) string {
	return manifest(rbac, "RoleBinding", "readers", "subjects: [{kind: User, name: ann}], roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "+role+"}")
}

// definition defines Widget in the story's own group.
func definition(scope, properties string) string {
	return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.$NS.example.com",
		"spec: {group: $NS.example.com, scope: "+scope+", names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, "+
			"schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {"+properties+"}}}}}}]}")
}

func widget(name, spec string) string {
	return manifest("$NS.example.com/v1", "Widget", name, "spec: {"+spec+"}")
}

// policy adds an admission policy for the story's namespace, and waits until the kubectl command
// probe is refused by it.
func (s *story) policy(operations, resource, validation, probe string) {
	s.Helper()
	const version = "admissionregistration.k8s.io/v1"
	s.kubectl("create -f -",
		manifest(version, "ValidatingAdmissionPolicy", "$NS", fmt.Sprintf(
			`spec: {matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [%s], resources: [%s]}]}, validations: [{%s}]}`,
			operations, resource, validation)),
		manifest(version, "ValidatingAdmissionPolicyBinding", "$NS",
			"spec: {policyName: $NS, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}}}"),
	).exits(0)
	s.until("the policy", func() (bool, string) {
		got := s.kubectl(probe + " --dry-run=server")
		return strings.Contains(got.all, "ValidatingAdmissionPolicy"), got.all
	})
}
