apiVersion: v1
kind: ConfigMap
metadata: {{- include "slipway.metadata" . | nindent 2 }}
data:
  server.yaml: | {{- include "slipway.config" . | nindent 4 }}
