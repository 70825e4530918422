apiVersion: v1
kind: Namespace
metadata:
  name: somascope
  labels: {pod-security.kubernetes.io/enforce: restricted}
