apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      containers:
        - name: main
          volumeMounts:
            - {name: models, mountPath: /srv/models}
      volumes:
        - name: models
          emptyDir: null
          persistentVolumeClaim: {claimName: models}
