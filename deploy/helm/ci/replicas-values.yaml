# Three replicas on PostgreSQL, for a GitHub App and the whole cluster, with every optional object.
image: {repository: registry.example/slipway, tag: "1.0.0"}
imagePullSecrets: [{name: registry}]
replicaCount: 3
secretFiles: [github-app]
secretEnv: [slipway]
env:
  - name: DATABASE_URL
    valueFrom: {secretKeyRef: {name: postgres, key: uri}}
rbac: {scope: cluster}
config:
  publicURL: https://slipway.example.com
  databaseURLEnv: DATABASE_URL
  keyEnv: DIGEST_KEY
  forges:
    - name: github
      type: github
      appID: 12345678
      privateKeyFile: /secrets/github-app/private-key.pem
      webhookSecretEnv: WEBHOOK_SECRET
  clusters:
    - {name: production, approvals: {count: 1}, healthTimeout: 10m}
  repositories:
    - {forge: github, name: acme/deploy, clusters: [production]}
ingress:
  enabled: true
  host: slipway.example.com
  className: public
  tlsSecret: slipway-tls
  annotations: {cert-manager.io/cluster-issuer: public}
networkPolicy:
  enabled: true
  from:
    - namespaceSelector:
        matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [ingress, monitoring]}]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53}, {port: 443}, {port: 6443}, {port: 5432}]
serviceMonitor:
  enabled: true
  labels: {release: prometheus}
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: platform, operator: Exists}]
