apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
  labels: {role: gateway}
spec:
  replicas: 2
  selector:
    matchLabels: {app: gateway}
  template:
    metadata:
      labels: {app: gateway, role: gateway}
    spec:
      # Replicas take turns under a lock, and every other process waits for the result.
      initContainers:
        - name: migrate
          image: somascope-gateway
          args: [migrate]
          envFrom:
            - secretRef: {name: settings}
          env:
            - name: SOMASCOPE_ADMIN_KEY
              valueFrom: {secretKeyRef: {name: secrets, key: SOMASCOPE_ADMIN_KEY}}
          volumeMounts:
            - {name: spool, mountPath: /tmp}
            - {name: home, mountPath: /home/somascope}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: main
          image: somascope-gateway
          env:
            - name: SOMASCOPE_SERVICES
              value: >-
                hair=http://hair:8000 face3d=http://face3d:8000
                matti=http://matti:8000 cleft=http://cleft:8000
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 2Gi}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: gateway}
---
apiVersion: v1
kind: Service
metadata: {name: gateway}
spec:
  selector: {app: gateway}
  ports:
    - {name: http, port: 8000}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: gateway}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: gateway}
