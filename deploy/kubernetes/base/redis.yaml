# It saves nothing, since it is refilled from the record. There must never be two at once.
apiVersion: apps/v1
kind: Deployment
metadata: {name: redis}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: redis}
  template:
    metadata:
      labels: {app: redis}
    spec:
      containers:
        - name: main
          image: redis:7
          command:
            - sh
            - -c
            - |
              case "$REDISCLI_AUTH" in ""|*[!A-Za-z0-9_-]*)
                echo "REDIS_PASSWORD goes into a URL, so use only letters, digits, - and _." >&2
                exit 1
              esac
              exec redis-server - --bind 0.0.0.0 --port 6379 --save "" <<END
              requirepass $REDISCLI_AUTH
              END
          env:
            - name: REDISCLI_AUTH
              valueFrom: {secretKeyRef: {name: secrets, key: REDIS_PASSWORD}}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 1Gi}
          readinessProbe:
            exec:
              command: [sh, -c, "redis-cli -p 6379 ping | grep -q PONG"]
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: {port: 6379}
---
apiVersion: v1
kind: Service
metadata: {name: redis}
spec:
  selector: {app: redis}
  ports:
    - {name: redis, port: 6379}
