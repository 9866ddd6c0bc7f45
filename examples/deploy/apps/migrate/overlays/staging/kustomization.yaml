apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: database
resources:
  - ../../base
configMapGenerator:
  - name: database
    literals:
      - DATABASE_HOST=db.staging.example
