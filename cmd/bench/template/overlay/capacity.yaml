apiVersion: apps/v1
kind: Deployment
metadata:
  name: $app
spec:
  replicas: 3
  template:
    spec:
      containers:
        - name: server
          resources:
            limits:
              memory: 384Mi
