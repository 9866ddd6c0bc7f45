apiVersion: v1
kind: Service
metadata:
  name: $app
spec:
  selector:
    service: $app
  ports:
    - name: plain
      port: 80
      targetPort: 3000
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: $app
spec:
  podSelector:
    matchLabels:
      service: $app
  ingress:
    - ports:
        - port: 3000
