namespace: $team-$stage
resources:
  - ../../base
patches:
  - path: capacity.yaml
configMapGenerator:
  - name: $app
    behavior: merge
    literals:
      - ENVIRONMENT=$stage
images:
  - name: images.example.com/$app
    newTag: build-0
