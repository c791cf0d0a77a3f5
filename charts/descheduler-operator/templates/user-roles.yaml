apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "descheduler.name" . }}-view
  labels:
    {{- include "descheduler.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [descheduler.io]
    resources: [deschedulerpolicies, deschedulerreports, deschedulerruns]
    verbs: [get, list, watch]
---
# A policy can evict in any namespace, so this role is not folded into the built-in edit or admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "descheduler.name" . }}-edit
  labels:
    {{- include "descheduler.labels" . | nindent 4 }}
rules:
  - apiGroups: [descheduler.io]
    resources: [deschedulerpolicies]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [descheduler.io]
    resources: [deschedulerruns]
    verbs: [get, list, watch]
---
# Apart from the role above, so that one person can write a policy and another approve its runs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "descheduler.name" . }}-approve
  labels:
    {{- include "descheduler.labels" . | nindent 4 }}
rules:
  - apiGroups: [descheduler.io]
    resources: [deschedulerruns]
    verbs: [get, list, watch, patch]
