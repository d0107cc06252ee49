apiVersion: v1
kind: ServiceAccount
metadata:
  name: application-controller
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: myapp-server
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: myapp-repo-server
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: application-controller
rules:
  - apiGroups: [myapp.example.com]
    resources: [greetings]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: myapp-server
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [myapp-config]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: application-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: application-controller
subjects:
  - kind: ServiceAccount
    name: application-controller
    namespace: myapp
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: myapp-server
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: myapp-server
subjects:
  - kind: ServiceAccount
    name: myapp-server
    namespace: myapp
