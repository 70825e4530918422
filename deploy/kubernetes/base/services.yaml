apiVersion: apps/v1
kind: Deployment
metadata:
  name: hair
  labels: {role: service}
spec:
  selector:
    matchLabels: {app: hair}
  template:
    metadata:
      labels: {app: hair, role: service}
    spec:
      containers:
        - name: main
          image: somascope-hair
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata: {name: hair}
spec:
  selector: {app: hair}
  ports:
    - {name: http, port: 8000}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: face3d
  labels: {role: service}
spec:
  selector:
    matchLabels: {app: face3d}
  template:
    metadata:
      labels: {app: face3d, role: service}
    spec:
      containers:
        - name: main
          image: somascope-face3d
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata: {name: face3d}
spec:
  selector: {app: face3d}
  ports:
    - {name: http, port: 8000}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: matti
  labels: {role: service}
spec:
  selector:
    matchLabels: {app: matti}
  template:
    metadata:
      labels: {app: matti, role: service}
    spec:
      containers:
        - name: main
          image: somascope-matti
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata: {name: matti}
spec:
  selector: {app: matti}
  ports:
    - {name: http, port: 8000}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cleft
  labels: {role: service}
spec:
  selector:
    matchLabels: {app: cleft}
  template:
    metadata:
      labels: {app: cleft, role: service}
    spec:
      containers:
        - name: main
          image: somascope-cleft
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata: {name: cleft}
spec:
  selector: {app: cleft}
  ports:
    - {name: http, port: 8000}
