resources:
  - workload.yaml
  - network.yaml
  - access.yaml
components:
  - ../../../teams/$team
configMapGenerator:
  - name: $app
    literals:
      - TIMEOUT=30s
