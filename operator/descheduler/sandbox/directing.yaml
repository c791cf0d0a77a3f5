# Generated from the Helm chart by `make generate`. Do not edit.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: directing.descheduler.io
  labels:
    app.kubernetes.io/name: descheduler-operator
    app.kubernetes.io/instance: descheduler-operator
    app.kubernetes.io/version: 0.1.0
spec:
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  paramKind:
    apiVersion: node.k8s.io/v1
    kind: RuntimeClass
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - pods
    - apiGroups:
      - node.k8s.io
      apiVersions:
      - v1
      operations:
      - UPDATE
      resources:
      - runtimeclasses
      resourceNames:
      - directing.descheduler.io
  matchConditions:
  - name: awaited-owner-or-probe
    expression: "object.kind == 'Pod' ? has(object.metadata.ownerReferences) && object.metadata.ownerReferences.exists(owner,\n\
      \    'awaited.descheduler.io/' + owner.uid in params.metadata.annotations)\n\
      : request.dryRun"
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: "object.kind != 'Pod' || request.dryRun || object.spec.?nodeName.orValue('')\
        \ != ''\n|| 'descheduler.io/directing' in object.spec.?schedulingGates.orValue([]).map(gate,\
        \ gate.name) ? [] :\nobject.metadata.ownerReferences\n.map(owner, 'awaited.descheduler.io/'\
        \ + owner.uid)\n.map(key, key in params.metadata.annotations, params.metadata.annotations[key].split('\
        \ '))\n.filter(entry, timestamp(object.metadata.managedFields[0].time) < timestamp(entry[0]))\n\
        .filter(entry, size(entry) == 2 || object.metadata.?name.orValue('') in entry)\n\
        .map(entry,\n  (has(object.metadata.labels) ? [] : [JSONPatch{op: 'add', path:\
        \ '/metadata/labels', value: {}}])\n  + (has(object.spec.schedulingGates)\
        \ ? [] : [JSONPatch{op: 'add', path: '/spec/schedulingGates', value: []}])\n\
        \  + [\n    JSONPatch{op: 'add', path: '/metadata/labels/descheduler.io~1directing',\
        \ value: entry[1]},\n    JSONPatch{op: 'add', path: '/spec/schedulingGates/-',\
        \ value: {'name': 'descheduler.io/directing'}}\n  ])[?0].orValue([])"
  - patchType: JSONPatch
    jsonPatch:
      expression: "object.kind == 'Pod' && object.spec.?nodeName.orValue('') != ''\n\
        && 'descheduler.io/directing' in object.spec.?schedulingGates.orValue([]).map(gate,\
        \ gate.name) ? [\n  JSONPatch{op: 'remove', path: '/metadata/labels/descheduler.io~1directing'},\n\
        \  JSONPatch{op: 'remove', path: '/spec/schedulingGates/' + string(\n    object.spec.?schedulingGates.orValue([]).map(gate,\
        \ gate.name).indexOf('descheduler.io/directing'))}\n] : []"
  - patchType: JSONPatch
    jsonPatch:
      expression: "object.kind == 'Pod' ? [] : [JSONPatch{op: 'add',\n  path: '/metadata/annotations/descheduler.io~1in-force',\
        \ value: params.metadata.resourceVersion}]"
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: directing.descheduler.io
  labels:
    app.kubernetes.io/name: descheduler-operator
    app.kubernetes.io/instance: descheduler-operator
    app.kubernetes.io/version: 0.1.0
spec:
  policyName: directing.descheduler.io
  paramRef:
    name: directing.descheduler.io
    parameterNotFoundAction: Allow
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: directing.descheduler.io
  labels:
    app.kubernetes.io/name: descheduler-operator
    app.kubernetes.io/instance: descheduler-operator
    app.kubernetes.io/version: 0.1.0
  annotations:
    kubernetes.io/description: Lists the replacements that the descheduler awaits.
      No pod uses it.
handler: none
