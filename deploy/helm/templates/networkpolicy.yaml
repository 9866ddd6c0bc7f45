{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "slipway.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "slipway.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    - ports: [{port: http, protocol: TCP}]
      {{- with $policy.from }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- with $policy.egress }}
  egress: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
