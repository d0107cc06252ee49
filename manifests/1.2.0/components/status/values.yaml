images:
  web: busybox:1.37.0

resources:
  requests:
    cpu: 10m
    memory: 16Mi
  limits:
    memory: 128Mi
