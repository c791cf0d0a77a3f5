{{- /* The gate that holds an awaited replacement until its node is nominated: docs/directing.md. */}}
{{- with include "descheduler.directingVersion" . }}
{{- $name := "directing.descheduler.io" }}
{{- /*
The parameter. No pod runs with this RuntimeClass; the operator only keeps annotations on it. It is
of a kind that every API server watches anyway. A ConfigMap would make each of them cache all
ConfigMaps, and they would stop following it for good once this policy had been uninstalled.
*/}}
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: {{ $name }}
  labels:
    {{- include "descheduler.labels" $ | nindent 4 }}
  annotations:
    kubernetes.io/description: Lists the replacements that the descheduler awaits. No pod uses it.
handler: none
---
apiVersion: {{ . }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "descheduler.labels" $ | nindent 4 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  paramKind: {apiVersion: node.k8s.io/v1, kind: RuntimeClass}
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
      - apiGroups: [node.k8s.io]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [runtimeclasses]
        resourceNames: [{{ $name }}]
  matchConditions:
    - name: awaited-owner-or-probe
      expression: >-
        object.kind == 'Pod'
        ? has(object.metadata.ownerReferences) && object.metadata.ownerReferences.exists(owner,
            'awaited.descheduler.io/' + owner.uid in params.metadata.annotations)
        : request.dryRun
  {{- /* These are Helm's variables, since a policy's own do not compile in Kubernetes 1.32. */}}
  {{- $gates := "object.spec.?schedulingGates.orValue([]).map(gate, gate.name)" }}
  {{- $gated := print "'descheduler.io/directing' in " $gates }}
  {{- $bound := "object.spec.?nodeName.orValue('') != ''" }}
  mutations:
    # An entry is its deadline, the process that wrote it and, if they are known, the pods' names.
    # CEL has no clock, but the API server has just put the request's time in managedFields.
    # It would refuse a pod that has the gate twice, or both a gate and a node.
    - patchType: JSONPatch
      jsonPatch:
        expression: |-
          object.kind != 'Pod' || request.dryRun || {{ $bound }}
          || {{ $gated }} ? [] :
          object.metadata.ownerReferences
          .map(owner, 'awaited.descheduler.io/' + owner.uid)
          .map(key, key in params.metadata.annotations, params.metadata.annotations[key].split(' '))
          .filter(entry, timestamp(object.metadata.managedFields[0].time) < timestamp(entry[0]))
          .filter(entry, size(entry) == 2 || object.metadata.?name.orValue('') in entry)
          .map(entry,
            (has(object.metadata.labels) ? [] : [JSONPatch{op: 'add', path: '/metadata/labels', value: {}}])
            + (has(object.spec.schedulingGates) ? [] : [JSONPatch{op: 'add', path: '/spec/schedulingGates', value: []}])
            + [
              JSONPatch{op: 'add', path: '/metadata/labels/descheduler.io~1directing', value: entry[1]},
              JSONPatch{op: 'add', path: '/spec/schedulingGates/-', value: {'name': 'descheduler.io/directing'}}
            ])[?0].orValue([])
    # On the second round: a webhook has given the pod a node since the first.
    - patchType: JSONPatch
      jsonPatch:
        expression: |-
          object.kind == 'Pod' && {{ $bound }}
          && {{ $gated }} ? [
            JSONPatch{op: 'remove', path: '/metadata/labels/descheduler.io~1directing'},
            JSONPatch{op: 'remove', path: '/spec/schedulingGates/' + string(
              {{ $gates }}.indexOf('descheduler.io/directing'))}
          ] : []
    # The probe. A dry run learns which version of the parameter this API server goes by.
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          object.kind == 'Pod' ? [] : [JSONPatch{op: 'add',
            path: '/metadata/annotations/descheduler.io~1in-force', value: params.metadata.resourceVersion}]
---
apiVersion: {{ . }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "descheduler.labels" $ | nindent 4 }}
spec:
  policyName: {{ $name }}
  paramRef: {name: {{ $name }}, parameterNotFoundAction: Allow}
{{- end }}
