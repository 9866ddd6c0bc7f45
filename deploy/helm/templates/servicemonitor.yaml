{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "slipway.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "slipway.labels" . | fromYaml) (.Values.serviceMonitor.labels | default dict) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "slipway.selector" . | nindent 6 }}
  endpoints:
    - {port: http, path: /metrics}
{{- end }}
