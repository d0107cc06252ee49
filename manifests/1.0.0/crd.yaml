apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: greetings.myapp.example.com
spec:
  group: myapp.example.com
  scope: Namespaced
  names:
    kind: Greeting
    plural: greetings
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [text]
              properties:
                text:
                  type: string
