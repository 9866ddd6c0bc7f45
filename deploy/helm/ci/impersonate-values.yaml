# No rights of its own. Here each repository acts as its own user; another cluster is reached by a kubeconfig.
image: {repository: registry.example/slipway}
secretFiles: [gitea, clusters]
rbac:
  scope: none
  impersonate: [platform-deployer, "system:serviceaccount:shop:deployer"]
persistence: {size: 20Gi, storageClass: fast}
serviceAccount:
  annotations: {example.com/team: platform}
podLabels: {team: platform}
podAnnotations: {example.com/team: platform}
config:
  forges:
    - name: gitea
      type: gitea
      url: https://gitea.example.com
      tokenFile: /secrets/gitea/token
      webhookSecretFile: /secrets/gitea/webhook-secret
  clusters:
    - {name: staging, kubeconfig: /secrets/clusters/staging}
    - {name: production, after: [staging]}
  repositories:
    - {forge: gitea, name: acme/platform, clusters: [staging, production], impersonate: platform-deployer}
    - {forge: gitea, name: acme/shop, clusters: [staging, production], impersonate: "system:serviceaccount:shop:deployer"}
