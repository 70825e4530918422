apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  labels: {role: worker}
spec:
  replicas: 2
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker, role: worker}
    spec:
      containers:
        - name: main
          image: somascope-worker
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gpu-worker
  labels: {role: worker}
spec:
  replicas: 0
  strategy: {type: Recreate} # a new pod could wait for ever for the old one's GPU
  selector:
    matchLabels: {app: gpu-worker}
  template:
    metadata:
      labels: {app: gpu-worker, role: worker}
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: main
          image: somascope-worker-cuda
          env:
            # So that a GPU that cannot be used is an error, not a slow job.
            - {name: SOMASCOPE_DEVICE, value: cuda}
          resources:
            requests: {nvidia.com/gpu: 1}
            limits: {nvidia.com/gpu: 1}
