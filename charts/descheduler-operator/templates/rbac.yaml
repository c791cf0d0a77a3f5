{{- $name := include "descheduler.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "descheduler.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "descheduler.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources:
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
      - resourcequotas
      - services
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes, storageclasses, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [descheduler.io]
    resources: [deschedulerpolicies]
    verbs: [list, watch]
  - apiGroups: [descheduler.io]
    resources: [deschedulerpolicies/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  {{- if .Values.allow.metricsServer }}
  - apiGroups: [metrics.k8s.io]
    resources: [nodes, pods]
    verbs: [list]
  {{- end }}
  {{- if .Values.allow.steering }}
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]
  {{- end }}
  {{- if .Values.allow.replaceFirst }}
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "descheduler.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
{{ include "descheduler.subjects" . }}
{{- range $namespace := prepend .Values.secretNamespaces .Release.Namespace | uniq }}
{{- $own := eq $namespace $.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "descheduler.labels" $ | nindent 4 }}
rules:
  {{- if $own }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [descheduler-operator]
    verbs: [get, update]
  {{- end }}
  {{- if or $.Values.allow.secrets (has $namespace $.Values.secretNamespaces) }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "descheduler.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
{{ include "descheduler.subjects" $ }}
{{- end }}
