{{- /* A binding's role cannot be changed, so it is part of the binding's name. */}}
{{- $rbac := .Values.rbac }}
{{- if eq $rbac.scope "cluster" }}
{{- $role := $rbac.clusterRole | default "cluster-admin" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "{{ include "slipway.globalName" . }}:{{ $role }}"
  labels: {{- include "slipway.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $role }}}
{{ include "slipway.subjects" . }}
{{- end }}
{{- range $rbac.namespaces }}
{{- $role := $rbac.clusterRole | default "admin" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "{{ include "slipway.globalName" $ }}:{{ $role }}"
  namespace: {{ quote . }}
  labels: {{- include "slipway.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $role }}}
{{ include "slipway.subjects" $ }}
{{- end }}
