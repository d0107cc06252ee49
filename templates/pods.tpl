{{/* The labels of one component. Takes a list: the root scope, and the component's name. */}}
{{- define "myapp.labels" -}}
app.kubernetes.io/name: {{ index . 1 }}
app.kubernetes.io/instance: {{ (index . 0).Release.Name }}
app.kubernetes.io/part-of: myapp
{{- end }}

{{/* What the restricted Pod Security level asks of a pod. */}}
{{- define "myapp.podSecurity" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
{{- end }}

{{/* What that level asks of a container, and the resources from the values. */}}
{{- define "myapp.container" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
resources:
  {{- toYaml .Values.resources | nindent 2 }}
{{- end }}

{{/* A container that serves a folder. Takes a dict: root, name, port and path, the file to probe. */}}
{{- define "myapp.httpd" -}}
- name: {{ .name }}
  image: {{ .root.Values.images.web | quote }}
  command: [httpd]
  args: [-f, -p, {{ .port | quote }}, -h, /site]
  ports:
    - name: {{ .name }}
      containerPort: {{ .port }}
  readinessProbe:
    httpGet: {path: {{ .path }}, port: {{ .name }}}
    periodSeconds: 2
  livenessProbe:
    tcpSocket: {port: {{ .name }}}
  lifecycle:
    # Proxies need a moment to stop sending requests to a pod that is ending.
    preStop:
      exec:
        command: [sleep, "3"]
  volumeMounts:
    - name: site
      mountPath: /site
      readOnly: true
  {{- include "myapp.container" .root | nindent 2 }}
{{- end }}
