# The text of the front page.
greeting: Hello

server:
  replicas: 1
  # ClusterIP, NodePort or LoadBalancer.
  serviceType: ClusterIP

repoServer:
  replicas: 1

images:
  web: busybox:1.36.1
  kubectl: registry.k8s.io/kubectl:v1.33.4

# For each container.
resources:
  requests:
    cpu: 10m
    memory: 16Mi
  limits:
    memory: 128Mi
