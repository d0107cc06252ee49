---
apiVersion: v1
data:
  head: eyJmb3JtYXQiOjJ9
  note: eyJ2ZXJzaW9uIjoiMi4wLjAifQ==
kind: Secret
metadata:
  annotations:
    davit/install: kube-system/app.71605bc5976b
    davit/revision: "2"
  labels:
    davit/bundle: app
    davit/record: note
  name: davit.app.cluster
  namespace: fixture-2
type: davit/record
---
apiVersion: v1
data:
  body: H4sIAAAAAAAE/5SRS09jMQyF/8tZZ6bqLLPr8FjBlg3qwjf1LYG8lBhuocp/R76lPKSCxM6RneNzPu/RWMSnbYPdI9DAYa6EKcKC0LtBTo61Xai1KdcNLFZuNV3SxX9oe7hnJw32do9IyY/cRMep+BuuzeekSqW0xdMSBg8+qcI5l5CfIyeBQWShDQnpt1MmDBJFhsXEAw6PVkhdYfQ7eaz8559aaYWdajQO7CRXrSOJu7t6T0alwCKHzRxNOJZAMsc7beJj3nylctzlchLyieuBgI+0Vae8o1gC/3U5LiYerEb/FKKve1e2U/UinGCX3fyAbyZ3JHTqDgbNv+hexfCG+Cyn0W+vqfyGsMtp/B5xN5iqF+EEu+zr/hoAAP//4hxWzEACAAA=
  head: eyJmb3JtYXQiOjIsImRpZ2VzdCI6IjFiYTY4MmI2ZWI4MDhmNmIzY2I1MDE1ODlkM2Y4MWI3ZWZlY2NkOTY0MmM3NWJmNmU5MjgzY2M4ZTRiN2Q5ODkiLCJyZXZpc2lvbiI6MSwidmVyc2lvbiI6IjEuMC4wIiwiYWN0aW9uIjoiaW5zdGFsbCIsInN0YXR1cyI6ImNvbXBsZXRlIiwic3RhcnRlZCI6IjIwMjYtMTItMjdUMTM6MDA6MTdaIiwiZmluaXNoZWQiOiIyMDI2LTEyLTI3VDEzOjAwOjE3WiIsInVzZXIiOiJhZG1pbiIsInJlYXNvbiI6ImEtZml4dHVyZSIsInNjb3BlIjoibmFtZXNwYWNlIn0=
kind: Secret
metadata:
  labels:
    davit/bundle: app
    davit/record: revision
    team: a
  name: davit.app.v1
  namespace: fixture-2
type: davit/record
---
apiVersion: v1
data:
  password: AcAwFaEB
  size: ""
kind: ConfigMap
metadata:
  annotations:
    davit/install: fixture-2/app
    davit/revision: "1"
  labels:
    team: a
  name: conf
  namespace: fixture-2
