apiVersion: apps/v1
kind: Deployment
metadata:
  name: $app
spec:
  selector:
    matchLabels:
      service: $app
  template:
    metadata:
      labels:
        service: $app
    spec:
      serviceAccountName: $app
      containers:
        - name: server
          image: images.example.com/$app
          ports:
            - containerPort: 3000
          envFrom:
            - configMapRef:
                name: $app
          livenessProbe:
            httpGet:
              path: /alive
              port: 3000
          resources:
            requests:
              cpu: 50m
              memory: 96Mi
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: $app
spec:
  minAvailable: 1
  selector:
    matchLabels:
      service: $app
