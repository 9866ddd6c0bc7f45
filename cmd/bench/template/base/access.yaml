apiVersion: v1
kind: ServiceAccount
metadata:
  name: $app
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: $app
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: $app
subjects:
  - kind: ServiceAccount
    name: $app
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: $app
