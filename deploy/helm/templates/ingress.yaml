{{- $ingress := .Values.ingress }}
{{- if $ingress.enabled }}
{{- $paths := dict }}
{{- if .Values.config.publicURL }}
  {{- $paths = dict "/" "Exact" "/repos" "Prefix" "/api" "Prefix" "/login" "Prefix" "/logout" "Exact" "/assets" "Prefix" }}
{{- end }}
{{- range $ingress.paths }}
  {{- $_ := set $paths . "Prefix" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "slipway.metadata" . | nindent 2 }}
  {{- with $ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecret }}
  tls:
    - {secretName: {{ quote . }}, hosts: [{{ quote $ingress.host }}]}
  {{- end }}
  rules:
    - host: {{ quote $ingress.host }}
      http:
        paths:
          {{- range $path, $type := $paths }}
          - path: {{ quote $path }}
            pathType: {{ $type }}
            backend:
              service:
                name: {{ include "slipway.name" $ }}
                port: {name: http}
          {{- end }}
{{- end }}
