apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "slipway.metadata" . | nindent 2 }}
spec:
  # A single replica never blocks a node's drain.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "slipway.selector" . | nindent 6 }}
