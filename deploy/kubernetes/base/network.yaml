# No connection reaches a Somascope pod, but for the three kinds below.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: closed}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: somascope}
  policyTypes: [Ingress]
---
# From anywhere, because ingress controllers live in different places. It checks keys itself.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: gateway}
spec:
  podSelector:
    matchLabels: {role: gateway}
  ingress:
    - ports: [{port: 8000}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: services}
spec:
  podSelector:
    matchLabels: {role: service}
  ingress:
    - from:
        - podSelector:
            matchLabels: {role: gateway}
      ports: [{port: 8000}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: redis}
spec:
  podSelector:
    matchLabels: {app: redis}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: somascope}
      ports: [{port: 6379}]
