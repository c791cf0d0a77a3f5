{{- /*
RBAC can only grant every patch, creation or deletion of a kind. These policies narrow each optional
right of the operator's ServiceAccount to what its feature does. They apply to nobody else.
*/}}
{{- $directing := include "descheduler.directingVersion" . }}

{{- if or $directing .Values.allow.replaceFirst }}
{{ include "descheduler.confinement" (list . "pods" "UPDATE, DELETE" "pods, pods/status") }}
  variables:
    {{- include "descheduler.changes" . | nindent 4 }}
    - {name: gates, expression: "object.spec.?schedulingGates.orValue([])"}
    - {name: oldGates, expression: "oldObject.spec.?schedulingGates.orValue([])"}
    - {name: owners, expression: "object.metadata.?ownerReferences.orValue([])"}
    - {name: oldOwners, expression: "oldObject.metadata.?ownerReferences.orValue([])"}
    - {name: labelsNow, expression: "object.metadata.?labels.orValue({})"}
    - {name: labelsBefore, expression: "oldObject.metadata.?labels.orValue({})"}
  validations:
    - message: the descheduler evicts pods, and may not delete them
      expression: request.operation != 'DELETE'
    - message: the descheduler may change nothing in a pod's spec, except to lift its own gate
      expression: >-
        object == null || variables.spec.all(field, field == 'schedulingGates'
          && variables.gates == variables.oldGates.filter(gate, gate.name != 'descheduler.io/directing'))
    - message: the descheduler may change nothing in a pod's status, except to nominate a node
      expression: >-
        object == null || variables.status.all(field,
          field == 'nominatedNodeName' && !has(oldObject.spec.nodeName))
    - message: the descheduler may change only its own labels on a pod
      expression: >-
        object == null || variables.labels.all(key,
          key == 'descheduler.io/directing' && !(key in variables.labelsNow)
          {{- if .Values.allow.replaceFirst }}
          || key in ['pod-template-hash', 'descheduler.io/detached'] &&
            ['pod-template-hash', 'descheduler.io/detached'].exists(other, other != key
              && variables.labelsNow[?key] == variables.labelsBefore[?other])
          {{- end }})
    - message: the descheduler may change no other metadata of a pod
      expression: >-
        object == null || variables.metadata.all(field, field == 'labels'
          {{- if .Values.allow.replaceFirst }}
          || field == 'ownerReferences' && size(variables.owners) == size(variables.oldOwners)
          && variables.owners.all(owner, owner in variables.oldOwners || owner.kind == 'ReplicaSet'
            && variables.oldOwners.exists(old, old.uid == owner.uid && old.kind == owner.kind
              && old.name == owner.name && old.apiVersion == owner.apiVersion
              && old.?blockOwnerDeletion == owner.?blockOwnerDeletion))
          && variables.oldOwners.all(old, variables.owners.exists(owner, old.uid == owner.uid))
          {{- end }})
{{- end }}

{{- if or $directing .Values.allow.steering }}
{{ include "descheduler.confinement" (list . "nodes" "UPDATE" "nodes") }}
  variables:
    {{- include "descheduler.changes" . | nindent 4 }}
    - name: ours
      expression: "['descheduler.io/steering', 'descheduler.io/emptied']"
    - name: others
      expression: >-
        [object, oldObject].map(node, node.spec.?taints.orValue([]).filter(taint,
          !(taint.key in variables.ours && taint.effect == 'PreferNoSchedule')))
  validations:
    - message: the descheduler may change nothing on a node but its own PreferNoSchedule taints
      expression: >-
        size(variables.metadata) == 0 && variables.spec.all(field, field == 'taints')
        && variables.others[0] == variables.others[1]
{{- end }}

{{- if .Values.allow.dryRunCreation }}
{{ include "descheduler.confinement" (list . "dry-runs" "CREATE" "pods") }}
  validations:
    - message: the descheduler may create a pod only as a dry run
      expression: request.dryRun
{{- end }}

{{- /* Takes the root, a suffix, operations and resources. It ends in the policy's spec. */}}
{{- define "descheduler.confinement" -}}
{{- $root := index . 0 }}
{{- $account := include "descheduler.name" $root }}
{{- $name := printf "%s-%s" $account (index . 1) -}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "descheduler.labels" $root | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "descheduler.labels" $root | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [{{ index . 2 }}]
        resources: [{{ index . 3 }}]
  matchConditions:
    - name: the-operator
      expression: request.userInfo.username == 'system:serviceaccount:{{ $root.Release.Namespace }}:{{ $account }}'
{{- end }}

{{- /* Variables that list the keys whose values differ between the old object and the new. */}}
{{- define "descheduler.changes" -}}
{{- range $name, $path := dict "metadata" "metadata" "labels" "metadata.?labels" "spec" "spec" "status" "status" }}
- name: {{ $name }}
  expression: >-
    [[dyn(object).?{{ $path }}.orValue({}), dyn(oldObject).?{{ $path }}.orValue({})]].map(both,
      (both[0].map(key, key) + both[1].map(key, key)).filter(key,
        {{ if eq $name "metadata" }}!(key in ['generation', 'managedFields']) && {{ end }}both[0][?key] != both[1][?key]))[0]
{{- end }}
{{- end }}
