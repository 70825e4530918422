apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      containers:
        - name: main
          ports:
            - {name: http, containerPort: 8000}
          env:
            - name: SOMASCOPE_INTERNAL_SECRET
              valueFrom: {secretKeyRef: {name: secrets, key: SOMASCOPE_INTERNAL_SECRET}}
          # Not /readyz: one service without a worker must not take the whole suite off the air.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300 # it does not listen until the record has been migrated
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop: {sleep: {seconds: 5}} # until no new request is routed here
