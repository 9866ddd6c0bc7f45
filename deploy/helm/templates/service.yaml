apiVersion: v1
kind: Service
metadata: {{- include "slipway.metadata" . | nindent 2 }}
spec:
  selector: {{- include "slipway.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
