# Every Somascope process, and Redis. PostgreSQL and S3 are yours to provide. Apply ../site.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - gateway.yaml
  - services.yaml
  - workers.yaml
  - redis.yaml
  - ingress.yaml
  - network.yaml
patches:
  - path: every-pod.yaml
    target: {kind: Deployment}
  - path: every-process.yaml
    target: {kind: Deployment, labelSelector: "role in (gateway, service, worker)"}
  - path: every-api.yaml
    target: {kind: Deployment, labelSelector: "role in (gateway, service)"}
  - path: every-worker.yaml
    target: {kind: Deployment, labelSelector: role=worker}
labels:
  - pairs: {app.kubernetes.io/name: somascope}
    includeSelectors: true
