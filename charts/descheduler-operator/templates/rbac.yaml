{{- $name := include "descheduler.name" . }}
{{- $directing := include "descheduler.directingVersion" . }}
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
      - limitranges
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
    resources: [cronjobs, jobs]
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
    resources: [deschedulerpolicies/status, deschedulerruns/status]
    verbs: [patch]
  # Without patch or update, the operator cannot approve a run that waits.
  - apiGroups: [descheduler.io]
    resources: [deschedulerruns]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [descheduler.io]
    resources: [deschedulerreports]
    verbs: [list, create, patch, delete]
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
  {{- /* confinement.yaml narrows each of the rights below. */}}
  {{- if or .Values.allow.steering $directing }}
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]
  {{- end }}
  {{- if .Values.allow.replaceFirst }}
  - apiGroups: [""]
    resources: [pods]
    # OpenShift lets only those who may delete a pod edit its ownerReferences. Admission still
    # refuses the operator every deletion.
    verbs: [get, patch, delete]
  {{- end }}
  {{- if $directing }}
  - apiGroups: [""]
    resources: [pods, pods/status]
    verbs: [get, patch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    resourceNames: [directing.descheduler.io]
    verbs: [patch, delete]
  {{- end }}
  {{- if .Values.allow.dryRunCreation }}
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [get]
  - apiGroups: [apps]
    resources: [daemonsets, replicasets, statefulsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get]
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
    resourceNames: [descheduler-operator, descheduler-journal]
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
