{{- /* Kubernetes checks the right to act as a ServiceAccount in its namespace, and as any other user cluster-wide. */}}
{{- range $user := .Values.rbac.impersonate }}
{{- $account := regexMatch "^system:serviceaccount:[^:]+:[^:]+$" $user }}
{{- $parts := splitList ":" $user }}
{{- $kind := ternary "Role" "ClusterRole" $account }}
{{- $name := printf "%s:as-%s" (include "slipway.globalName" $) (sha256sum $user | trunc 10) }}
{{- $metadata := dict "name" $name "labels" (include "slipway.labels" $ | fromYaml) }}
{{- if $account }}
{{- $_ := set $metadata "namespace" (index $parts 2) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [{{ ternary "serviceaccounts" "users" $account }}]
    resourceNames: [{{ ternary (last $parts) $user $account | quote }}]
    verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }}}
{{ include "slipway.subjects" $ }}
{{- end }}
