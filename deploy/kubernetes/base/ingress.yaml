apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: somascope}
spec:
  tls:
    - hosts: [somascope.example.org]
      secretName: somascope-tls
  rules:
    - host: somascope.example.org
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: gateway, port: {name: http}}
