# One replica on SQLite, for Gitea and two namespaces of the cluster that it runs in.
image: {repository: registry.example/slipway}
secretEnv: [slipway]
rbac:
  scope: namespaces
  namespaces: [shop, database]
config:
  forges:
    - {name: gitea, type: gitea, url: "https://gitea.example.com", tokenEnv: GITEA_TOKEN, webhookSecretEnv: WEBHOOK_SECRET}
  clusters:
    - name: production
  repositories:
    - {forge: gitea, name: acme/deploy, clusters: [production], namespaces: [shop, database]}
