# Between them, these objects set every field of the wire schema, each to a value of its own.
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata: {name: low}
  value: -7
- apiVersion: node.k8s.io/v1
  kind: RuntimeClass
  metadata: {name: heavy}
  handler: heavy
  overhead: {podFixed: {cpu: 11m}}
- apiVersion: v1
  kind: Node
  metadata: {name: n, labels: {rack: r1}}
  spec: {unschedulable: true, taints: [{key: k, value: v, effect: NoSchedule}]}
  status:
    capacity: {cpu: "9", memory: 8Ei}
    allocatable: {cpu: 8500m, memory: "129e6"}
    conditions: [{type: Ready, status: Unknown}]
    addresses: [{type: InternalIP, address: 192.0.2.1}]
    images: [{names: [one, two], sizeBytes: 5000000000}, {sizeBytes: 1}]
- apiVersion: v1
  kind: Pod
  metadata:
    name: full
    namespace: default
    labels: {app: full, empty: ""}
    annotations: {descheduler.alpha.kubernetes.io/evict: "true", password: hunter2}
    finalizers: [example.com/hold]
    ownerReferences:
      - {apiVersion: v1, kind: ConfigMap, name: first, uid: u1}
      - {apiVersion: apps/v1, kind: ReplicaSet, name: second, uid: u2, controller: true}
  spec:
    nodeName: n
    hostNetwork: true
    schedulerName: other
    priorityClassName: low
    runtimeClassName: heavy
    restartPolicy: Never
    activeDeadlineSeconds: 77
    terminationGracePeriodSeconds: 900
    nodeSelector: {rack: r1}
    resources: {requests: {cpu: "4"}}
    resourceClaims: [{name: gpu, resourceClaimName: gpu}]
    tolerations: [{key: k, operator: Equal, value: v, effect: NoSchedule}]
    initContainers:
      - {name: side, image: s, restartPolicy: Always, resources: {requests: {cpu: 7m}}}
    containers:
      - name: main
        image: m
        command: [hunter2]
        env: [{name: PASSWORD, value: hunter2}]
        resources: {requests: {cpu: "1"}, limits: {cpu: "2"}}
        ports: [{containerPort: 53, protocol: UDP, hostIP: 192.0.2.1}]
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution: &nodes
          nodeSelectorTerms:
            - matchExpressions: &expressions [{key: rack, operator: In, values: [r1, r2]}]
              matchFields: [{key: metadata.name, operator: NotIn, values: [m]}]
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 3, preference: {matchExpressions: *expressions}}
      podAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector: {matchLabels: {a: b}, matchExpressions: *expressions}
            namespaces: [team]
            namespaceSelector: {}
            topologyKey: near
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 4, podAffinityTerm: {topologyKey: far}}
    topologySpreadConstraints:
      - maxSkew: 2
        minDomains: 3
        topologyKey: zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector: {matchLabels: {c: d}}
        nodeAffinityPolicy: Ignore
        nodeTaintsPolicy: Honor
        matchLabelKeys: [app]
    volumes:
      - {name: a, hostPath: {path: /hunter2}}
      - {name: b, emptyDir: {medium: Memory}}
      - {name: c, gcePersistentDisk: {pdName: gce, readOnly: true}}
      - {name: d, awsElasticBlockStore: {volumeID: ebs}}
      - {name: e, iscsi: {targetPortal: t, iqn: "iqn.2001-04.com.example:x", lun: 1, readOnly: true}}
      - {name: f, rbd: {monitors: [m1, m2], image: img, pool: p, readOnly: true}}
      - {name: g, persistentVolumeClaim: {claimName: data}}
      - {name: h, secret: {secretName: hunter2}}
      - name: i
        ephemeral:
          volumeClaimTemplate:
            spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  status:
    phase: Running
    reason: Odd
    message: hunter2
    startTime: "2026-01-01T00:00:01Z"
    conditions:
      - {type: Gate, status: "False", reason: Because}
      - {type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:02Z"}
    initContainerStatuses: [{name: side, state: {running: {}}}]
    containerStatuses:
      - name: main
        restartCount: 5
        state: {waiting: {reason: CrashLoopBackOff}}
        lastState: {terminated: {exitCode: -2, reason: Error, finishedAt: "2026-01-01T00:00:03Z"}}
        allocatedResources: {cpu: "3", memory: 1Gi}
        resources: {requests: {cpu: 1500m}}
    ephemeralContainerStatuses: [{name: debug, state: {terminated: {exitCode: 0}}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: gated, namespace: default}
  spec: {containers: [{name: c, image: i}], schedulingGates: [{name: g}]}
  status: {nominatedNodeName: n}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: d, namespace: default}
  spec:
    replicas: 7
    strategy: {type: Recreate}
    minReadySeconds: 11
    selector: &selector {matchLabels: {app: w}}
    template: &template
      metadata: {labels: {app: w}}
      spec:
        nodeName: n
        priorityClassName: low
        overhead: {cpu: 1m}
        runtimeClassName: heavy
        resources: {requests: {memory: 1Gi}}
        initContainers: [{name: s, image: i, restartPolicy: Always}]
        containers: [{name: c, image: i, args: [hunter2], resources: {limits: {cpu: "1"}}}]
  status:
    observedGeneration: 1
    replicas: 3
    updatedReplicas: 2
    conditions: &failure [{type: ReplicaFailure, status: "True", reason: FailedCreate, message: hunter2}]
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: s, namespace: default}
  spec:
    replicas: 4
    selector: *selector
    template: *template
    podManagementPolicy: Parallel
    updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 2}}
    minReadySeconds: 12
    ordinals: {start: 3}
  status: {observedGeneration: 1, replicas: 3, updatedReplicas: 2, currentRevision: a, updateRevision: b}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: r, namespace: default}
  spec: {replicas: 5, selector: *selector, template: *template, minReadySeconds: 13}
  status: {replicas: 1, conditions: *failure}
- apiVersion: v1
  kind: ReplicationController
  metadata: {name: c, namespace: default}
  spec: {replicas: 6, template: *template, minReadySeconds: 14}
  status: {replicas: 1, conditions: *failure}
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: a, namespace: default}
  spec: {selector: *selector, template: *template, minReadySeconds: 15}
  status: {currentNumberScheduled: 3, updatedNumberScheduled: 2}
- apiVersion: batch/v1
  kind: CronJob
  metadata: {name: c, namespace: default, annotations: {karpenter.sh/do-not-disrupt: 1h}}
  spec:
    schedule: "@daily"
    jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
- apiVersion: v1
  kind: ResourceQuota
  metadata: {name: q, namespace: kube-public}
  spec:
    hard: {cpu: "3", pods: "4"}
    scopes: [NotTerminating]
    scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [low]}]}
  status: {used: {cpu: 500m}}
- apiVersion: v1
  kind: LimitRange
  metadata: {name: l, namespace: kube-public}
  spec: {limits: [{type: Container, default: {cpu: "2"}, defaultRequest: {cpu: "1"}}]}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: j, namespace: default}
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: most, namespace: default}
  spec: {maxUnavailable: 2, selector: *selector, unhealthyPodEvictionPolicy: AlwaysAllow}
  status: {observedGeneration: 1, disruptionsAllowed: 2, currentHealthy: 5, desiredHealthy: 3}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: least, namespace: default}
  spec: {minAvailable: 100%}
- apiVersion: v1
  kind: Service
  metadata: {name: s, namespace: default}
  spec: {selector: {app: w}, ports: [{port: 80}]}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data, namespace: default, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
  spec: {<<: *claim, volumeName: v, storageClassName: fast}
  status: {phase: Lost}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: v}
  spec:
    accessModes: [ReadWriteOnce]
    capacity: {storage: 1Gi}
    csi: {driver: csi.invalid, volumeHandle: h, volumeAttributes: {key: hunter2}}
    nodeAffinity: {required: *nodes}
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {name: fast}
  provisioner: csi.invalid
  parameters: {key: hunter2}
  volumeBindingMode: WaitForFirstConsumer
  allowedTopologies: [{matchLabelExpressions: [{key: rack, values: [r1]}]}]
- apiVersion: storage.k8s.io/v1
  kind: CSINode
  metadata: {name: n}
  spec: {drivers: [{name: csi.invalid, nodeID: n, allocatable: {count: 8}}, {name: free, nodeID: n}]}
- apiVersion: storage.k8s.io/v1
  kind: VolumeAttachment
  metadata: {name: a}
  spec: {attacher: csi.invalid, nodeName: n, source: {persistentVolumeName: v}}
