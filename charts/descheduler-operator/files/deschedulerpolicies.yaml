# Generated from the policy models by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deschedulerpolicies.descheduler.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: descheduler.io
  scope: Cluster
  names:
    kind: DeschedulerPolicy
    plural: deschedulerpolicies
    singular: deschedulerpolicy
    shortNames:
      - dsp
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Schedule
          type: string
          jsonPath: .status.cadence
        - name: Dry run
          type: boolean
          jsonPath: .spec.dryRun
        - name: Last run
          type: date
          jsonPath: .status.lastRun.startTime
        - name: Evicted
          type: integer
          jsonPath: .status.lastRun.evicted
        - name: Total
          type: integer
          jsonPath: .status.totalEvicted
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          description: A policy by which pods are evicted, so that they are scheduled anew.
          x-kubernetes-preserve-unknown-fields: true
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              nullable: true
              type: object
              properties:
                interval:
                  description: The time from the start of one run to the next; 5m unless set.
                  nullable: true
                  type: string
                schedule:
                  description: A cron line, instead of interval.
                  nullable: true
                  type: string
                timeZone:
                  description: 'The IANA time zone of schedule and windows. Default: "UTC".'
                  nullable: true
                  type: string
                windows:
                  description: If set, nothing is evicted outside these. A run that falls due outside
                    them waits for the next.
                  nullable: true
                  type: array
                  items:
                    nullable: true
                    type: object
                    properties:
                      days:
                        description: 'The days on which it opens; every day unless set. Values: Mon, Tue,
                          Wed, Thu, Fri, Sat, Sun.'
                        nullable: true
                        type: array
                        items:
                          nullable: true
                          type: string
                      start:
                        description: 'When it opens, as HH:MM. Default: "00:00".'
                        nullable: true
                        type: string
                      end:
                        description: 'When it closes; if before start, on the next day. Default: "24:00".'
                        nullable: true
                        type: string
                    x-kubernetes-preserve-unknown-fields: true
                triggers:
                  description: What else starts a run.
                  nullable: true
                  type: object
                  properties:
                    nodeChange:
                      description: 'Also run when a node joins, or its labels or taints change. Default:
                        false.'
                      nullable: true
                      type: boolean
                    debounce:
                      description: 'How long changes are gathered before that run. Default: "30s".'
                      nullable: true
                      type: string
                  x-kubernetes-preserve-unknown-fields: true
                approval:
                  description: 'With Manual, a run plans and then waits until its DeschedulerRun is approved.
                    Values: Automatic, Manual. Default: "Automatic".'
                  nullable: true
                  type: string
                approvalWhen:
                  description: If set, only these evictions wait for approval, and the others go ahead.
                  nullable: true
                  type: object
                  properties:
                    evictionsAbove:
                      description: A plan that would take a run above this many evictions waits whole.
                      nullable: true
                      type: integer
                    downtime:
                      description: 'Moves that leave a workload with no available replica wait. Default:
                        false.'
                      nullable: true
                      type: boolean
                  x-kubernetes-preserve-unknown-fields: true
                approvalExpiresAfter:
                  description: 'How long after it was made a plan can still be carried out. Default: "24h".'
                  nullable: true
                  type: string
                dryRun:
                  description: 'Report what would be evicted, and evict nothing. Default: false.'
                  nullable: true
                  type: boolean
                  default: false
                suspend:
                  description: 'Start no run, and stop any that is under way. Default: false.'
                  nullable: true
                  type: boolean
                disruption:
                  description: How gently workloads are moved.
                  nullable: true
                  type: object
                  properties:
                    maxUnavailable:
                      description: 'How many of a workload''s replicas may be down at a time, those already
                        unready included: a count or a percentage, and never less than one pod. Default:
                        "10%".'
                      nullable: true
                      x-kubernetes-int-or-string: true
                    samplingRiskPercent:
                      description: 'From 100 nodes on, the scheduler scores only a sample of them. A move
                        is made if the chance of a miss is at most this, and a miss would make nothing
                        worse. Default: 75.'
                      nullable: true
                      type: number
                    replaceFirst:
                      description: 'Move the only replica of a Deployment by starting its replacement
                        first. With true, a pod stays if two copies cannot run at once; with WherePossible,
                        it is then evicted plainly. The installer must allow it. Default: false.'
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-preserve-unknown-fields: true
                steering:
                  description: 'Put a PreferNoSchedule taint on nodes that are being relieved or emptied,
                    so that replacements go elsewhere. The installer must allow it. Default: false.'
                  nullable: true
                  type: boolean
                directing:
                  description: 'Choose each replacement''s node where prediction alone would not do, if
                    the installer allows it. Set it to false to opt this policy out. Default: true.'
                  nullable: true
                  type: boolean
                scheduler:
                  description: How the scheduler is configured, from which landings are predicted.
                  nullable: true
                  type: object
                  properties:
                    schedulerName:
                      description: The name that pods give it; default-scheduler unless set.
                      nullable: true
                      type: string
                    scoring:
                      description: 'How it scores load; LeastAllocated unless it is known to differ. Values:
                        LeastAllocated, MostAllocated, RequestedToCapacityRatio, TargetLoadPacking, LoadVariationRiskBalancing.'
                      nullable: true
                      type: string
                    resources:
                      description: For the scorings by requests, what counts; cpu and memory unless set.
                      nullable: true
                      type: array
                      items:
                        nullable: true
                        type: object
                        properties:
                          name:
                            description: A resource, such as cpu.
                            nullable: true
                            type: string
                          weight:
                            description: 'Its share in the score. Default: 1.'
                            nullable: true
                            type: integer
                        x-kubernetes-preserve-unknown-fields: true
                    shape:
                      description: For RequestedToCapacityRatio, the curve, by rising utilization.
                      nullable: true
                      type: array
                      items:
                        nullable: true
                        type: object
                        properties:
                          utilization:
                            description: Percent of allocatable that is requested.
                            nullable: true
                            type: integer
                          score:
                            description: The score at that utilization.
                            nullable: true
                            type: integer
                        x-kubernetes-preserve-unknown-fields: true
                    targetLoadPacking:
                      description: For TargetLoadPacking, its arguments.
                      nullable: true
                      type: object
                      properties:
                        targetUtilization:
                          description: 'The cpu load, in percent, up to which nodes are filled. Default:
                            40.'
                          nullable: true
                          type: integer
                        defaultRequests:
                          description: The predicted load of a container with no cpu request or limit.
                          nullable: true
                          type: object
                          properties:
                            cpu:
                              description: 'A quantity, such as 500m. Default: "1000m".'
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                          x-kubernetes-preserve-unknown-fields: true
                        defaultRequestsMultiplier:
                          description: 'A container with no cpu limit is predicted to use its request
                            times this. Default: "1.5".'
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        metricsUtilization:
                          description: Where cpu load is measured; KubernetesMetrics unless set.
                          nullable: true
                          type: object
                          properties:
                            source:
                              description: 'Where measurements come from. metricsProviders says how to
                                reach it. Values: KubernetesMetrics, Prometheus, LoadWatcher.'
                              nullable: true
                              type: string
                            prometheus:
                              description: For source Prometheus.
                              nullable: true
                              type: object
                              properties:
                                query:
                                  description: PromQL giving one series a node, with values from 0 to
                                    1.
                                  nullable: true
                                  type: string
                              x-kubernetes-preserve-unknown-fields: true
                            metricsServer:
                              description: 'Deprecated: use source KubernetesMetrics. Default: false.'
                              nullable: true
                              type: boolean
                          x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-preserve-unknown-fields: true
                    loadVariationRiskBalancing:
                      description: For LoadVariationRiskBalancing, its arguments.
                      nullable: true
                      type: object
                      properties:
                        safeVarianceMargin:
                          description: 'How many times the variation of load is added to its mean. Default:
                            1.'
                          nullable: true
                          type: number
                        safeVarianceSensitivity:
                          description: 'The root taken of the standard deviation; above 1 magnifies it.
                            Default: 1.'
                          nullable: true
                          type: number
                        metricsUtilization:
                          description: Where cpu and memory load are measured; KubernetesMetrics unless
                            set.
                          nullable: true
                          type: object
                          properties:
                            source:
                              description: 'Where measurements come from. metricsProviders says how to
                                reach it. Values: KubernetesMetrics, Prometheus, LoadWatcher.'
                              nullable: true
                              type: string
                            prometheus:
                              description: For source Prometheus.
                              nullable: true
                              type: object
                              properties:
                                query:
                                  description: PromQL giving one series a node, with values from 0 to
                                    1.
                                  nullable: true
                                  type: string
                                memoryQuery:
                                  description: Like query, which is cpu, for memory.
                                  nullable: true
                                  type: string
                              x-kubernetes-preserve-unknown-fields: true
                            metricsServer:
                              description: 'Deprecated: use source KubernetesMetrics. Default: false.'
                              nullable: true
                              type: boolean
                          x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-preserve-unknown-fields: true
                    percentageOfNodesToScore:
                      description: As in the scheduler's own configuration; 0 is adaptive.
                      nullable: true
                      type: integer
                    weights:
                      description: The score plugins whose weight is not the default, such as NodeResourcesFit.
                        A weight of 0 stands for a plugin that is disabled.
                      nullable: true
                      type: object
                      additionalProperties:
                        nullable: true
                        type: integer
                    version:
                      description: Its version of Kubernetes, such as "1.34"; the API server's unless
                        set.
                      nullable: true
                      type: string
                    others:
                      description: Further schedulers, each with its own schedulerName.
                      nullable: true
                      type: array
                      items:
                        nullable: true
                        type: object
                        properties:
                          schedulerName:
                            description: The name that pods give it; default-scheduler unless set.
                            nullable: true
                            type: string
                          scoring:
                            description: 'How it scores load; LeastAllocated unless it is known to differ.
                              Values: LeastAllocated, MostAllocated, RequestedToCapacityRatio, TargetLoadPacking,
                              LoadVariationRiskBalancing.'
                            nullable: true
                            type: string
                          resources:
                            description: For the scorings by requests, what counts; cpu and memory unless
                              set.
                            nullable: true
                            type: array
                            items:
                              nullable: true
                              type: object
                              properties:
                                name:
                                  description: A resource, such as cpu.
                                  nullable: true
                                  type: string
                                weight:
                                  description: 'Its share in the score. Default: 1.'
                                  nullable: true
                                  type: integer
                              x-kubernetes-preserve-unknown-fields: true
                          shape:
                            description: For RequestedToCapacityRatio, the curve, by rising utilization.
                            nullable: true
                            type: array
                            items:
                              nullable: true
                              type: object
                              properties:
                                utilization:
                                  description: Percent of allocatable that is requested.
                                  nullable: true
                                  type: integer
                                score:
                                  description: The score at that utilization.
                                  nullable: true
                                  type: integer
                              x-kubernetes-preserve-unknown-fields: true
                          targetLoadPacking:
                            description: For TargetLoadPacking, its arguments.
                            nullable: true
                            type: object
                            properties:
                              targetUtilization:
                                description: 'The cpu load, in percent, up to which nodes are filled.
                                  Default: 40.'
                                nullable: true
                                type: integer
                              defaultRequests:
                                description: The predicted load of a container with no cpu request or
                                  limit.
                                nullable: true
                                type: object
                                properties:
                                  cpu:
                                    description: 'A quantity, such as 500m. Default: "1000m".'
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                x-kubernetes-preserve-unknown-fields: true
                              defaultRequestsMultiplier:
                                description: 'A container with no cpu limit is predicted to use its request
                                  times this. Default: "1.5".'
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              metricsUtilization:
                                description: Where cpu load is measured; KubernetesMetrics unless set.
                                nullable: true
                                type: object
                                properties:
                                  source:
                                    description: 'Where measurements come from. metricsProviders says
                                      how to reach it. Values: KubernetesMetrics, Prometheus, LoadWatcher.'
                                    nullable: true
                                    type: string
                                  prometheus:
                                    description: For source Prometheus.
                                    nullable: true
                                    type: object
                                    properties:
                                      query:
                                        description: PromQL giving one series a node, with values from
                                          0 to 1.
                                        nullable: true
                                        type: string
                                    x-kubernetes-preserve-unknown-fields: true
                                  metricsServer:
                                    description: 'Deprecated: use source KubernetesMetrics. Default: false.'
                                    nullable: true
                                    type: boolean
                                x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-preserve-unknown-fields: true
                          loadVariationRiskBalancing:
                            description: For LoadVariationRiskBalancing, its arguments.
                            nullable: true
                            type: object
                            properties:
                              safeVarianceMargin:
                                description: 'How many times the variation of load is added to its mean.
                                  Default: 1.'
                                nullable: true
                                type: number
                              safeVarianceSensitivity:
                                description: 'The root taken of the standard deviation; above 1 magnifies
                                  it. Default: 1.'
                                nullable: true
                                type: number
                              metricsUtilization:
                                description: Where cpu and memory load are measured; KubernetesMetrics
                                  unless set.
                                nullable: true
                                type: object
                                properties:
                                  source:
                                    description: 'Where measurements come from. metricsProviders says
                                      how to reach it. Values: KubernetesMetrics, Prometheus, LoadWatcher.'
                                    nullable: true
                                    type: string
                                  prometheus:
                                    description: For source Prometheus.
                                    nullable: true
                                    type: object
                                    properties:
                                      query:
                                        description: PromQL giving one series a node, with values from
                                          0 to 1.
                                        nullable: true
                                        type: string
                                      memoryQuery:
                                        description: Like query, which is cpu, for memory.
                                        nullable: true
                                        type: string
                                    x-kubernetes-preserve-unknown-fields: true
                                  metricsServer:
                                    description: 'Deprecated: use source KubernetesMetrics. Default: false.'
                                    nullable: true
                                    type: boolean
                                x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-preserve-unknown-fields: true
                          percentageOfNodesToScore:
                            description: As in the scheduler's own configuration; 0 is adaptive.
                            nullable: true
                            type: integer
                          weights:
                            description: The score plugins whose weight is not the default, such as NodeResourcesFit.
                              A weight of 0 stands for a plugin that is disabled.
                            nullable: true
                            type: object
                            additionalProperties:
                              nullable: true
                              type: integer
                          version:
                            description: Its version of Kubernetes, such as "1.34"; the API server's unless
                              set.
                            nullable: true
                            type: string
                        x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-preserve-unknown-fields: true
                presets:
                  description: 'Ready-made profiles, which run after those in profiles. Values: EnforcePlacement,
                    SpreadReplicas, BalanceLoad, PackNodes, CleanUp, SaveCost, MakeRoom, HonorPreferences.'
                  nullable: true
                  type: array
                  items:
                    nullable: true
                    type: string
                presetArgs:
                  description: Arguments for the presets that take any.
                  nullable: true
                  type: object
                  properties:
                    BalanceLoad:
                      description: Its arguments.
                      nullable: true
                      type: object
                      properties:
                        nodeSelector:
                          description: 'Only nodes with these labels lose pods: a=b,c in (d,e).'
                          nullable: true
                          type: string
                        margin:
                          description: 'How many percentage points above the mean a node''s requests may
                            be. Default: 10.'
                          nullable: true
                          type: number
                      x-kubernetes-preserve-unknown-fields: true
                    PackNodes:
                      description: Its arguments.
                      nullable: true
                      type: object
                      properties:
                        nodeSelector:
                          description: 'Only nodes with these labels lose pods: a=b,c in (d,e).'
                          nullable: true
                          type: string
                        threshold:
                          description: 'A node is emptied when its cpu and memory are at or under this
                            percent. Default: 30.'
                          nullable: true
                          type: number
                      x-kubernetes-preserve-unknown-fields: true
                    CleanUp:
                      description: Its arguments.
                      nullable: true
                      type: object
                      properties:
                        maxLifetimeSeconds:
                          description: 'A Failed pod goes when it is older. Default: 3600.'
                          nullable: true
                          type: integer
                      x-kubernetes-preserve-unknown-fields: true
                    SaveCost:
                      description: Its arguments.
                      nullable: true
                      type: object
                      properties:
                        nodeSelector:
                          description: 'Only nodes with these labels lose pods: a=b,c in (d,e).'
                          nullable: true
                          type: string
                        maxUtilization:
                          description: 'The percent of a node''s cpu and memory that requests may be packed
                            to. Default: 90.'
                          nullable: true
                          type: number
                      x-kubernetes-preserve-unknown-fields: true
                    MakeRoom:
                      description: Its arguments.
                      nullable: true
                      type: object
                      properties:
                        nodeSelector:
                          description: 'Only nodes with these labels lose pods: a=b,c in (d,e).'
                          nullable: true
                          type: string
                        waitFor:
                          description: How long a pod is left Pending first; 2m unless set.
                          nullable: true
                          type: string
                      x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-preserve-unknown-fields: true
                presetEvictor:
                  description: DefaultEvictor's args for the presets.
                  nullable: true
                  type: object
                  properties:
                    labelSelector:
                      description: Only pods with these labels may be evicted.
                      nullable: true
                      type: object
                      properties:
                        matchLabels:
                          description: Labels that must be equal.
                          nullable: true
                          type: object
                          additionalProperties:
                            nullable: true
                            type: string
                        matchExpressions:
                          description: Requirements that must all hold.
                          nullable: true
                          type: array
                          items:
                            nullable: true
                            type: object
                            properties:
                              key:
                                description: The label's key.
                                nullable: true
                                type: string
                              operator:
                                description: 'How the label relates to the values. Values: In, NotIn,
                                  Exists, DoesNotExist.'
                                nullable: true
                                type: string
                              values:
                                description: For In and NotIn only.
                                nullable: true
                                type: array
                                items:
                                  nullable: true
                                  type: string
                            x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-preserve-unknown-fields: true
                    namespaceLabelSelector:
                      description: Only pods in namespaces with these labels may be evicted.
                      nullable: true
                      type: object
                      properties:
                        matchLabels:
                          description: Labels that must be equal.
                          nullable: true
                          type: object
                          additionalProperties:
                            nullable: true
                            type: string
                        matchExpressions:
                          description: Requirements that must all hold.
                          nullable: true
                          type: array
                          items:
                            nullable: true
                            type: object
                            properties:
                              key:
                                description: The label's key.
                                nullable: true
                                type: string
                              operator:
                                description: 'How the label relates to the values. Values: In, NotIn,
                                  Exists, DoesNotExist.'
                                nullable: true
                                type: string
                              values:
                                description: For In and NotIn only.
                                nullable: true
                                type: array
                                items:
                                  nullable: true
                                  type: string
                            x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-preserve-unknown-fields: true
                    excludeOwnerKinds:
                      description: No pods with an owner, or top owner, of one of these kinds.
                      nullable: true
                      type: array
                      items:
                        nullable: true
                        type: string
                    priorityThreshold:
                      description: Pods at or above this priority are protected.
                      nullable: true
                      type: object
                      properties:
                        value:
                          description: A priority.
                          nullable: true
                          type: integer
                        name:
                          description: A PriorityClass, whose value is used.
                          nullable: true
                          type: string
                      x-kubernetes-preserve-unknown-fields: true
                    minReplicas:
                      description: 'Pods of workloads with fewer replicas than this are protected. Default:
                        0.'
                      nullable: true
                      type: integer
                    minPodAge:
                      description: 'Pods that started less than this long ago are protected. Default:
                        "0".'
                      nullable: true
                      type: string
                    noEvictionPolicy:
                      description: 'Whether the prefer-no-eviction annotation puts a pod last or protects
                        it. Values: Preferred, Mandatory. Default: "Preferred".'
                      nullable: true
                      type: string
                    podProtections:
                      description: Which kinds of pod are protected.
                      nullable: true
                      type: object
                      properties:
                        defaultDisabled:
                          description: 'Protections to lift. Values: PodsWithLocalStorage, PodsWithEmptyDir,
                            DaemonSetPods, SystemCriticalPods, FailedBarePods, RunningJobs, StartingPods,
                            RollingWorkloads.'
                          nullable: true
                          type: array
                          items:
                            nullable: true
                            type: string
                        extraEnabled:
                          description: 'Protections to add. Values: PodsWithPVC, PodsWithoutPDB, PodsWithResourceClaims.'
                          nullable: true
                          type: array
                          items:
                            nullable: true
                            type: string
                        config:
                          description: Settings of single protections.
                          nullable: true
                          type: object
                          properties:
                            PodsWithPVC:
                              description: Narrows PodsWithPVC.
                              nullable: true
                              type: object
                              properties:
                                protectedStorageClasses:
                                  description: Protect only claims of these classes, and those of unknown
                                    class.
                                  nullable: true
                                  type: array
                                  items:
                                    nullable: true
                                    type: object
                                    properties:
                                      name:
                                        description: The name of a StorageClass.
                                        nullable: true
                                        type: string
                                    x-kubernetes-preserve-unknown-fields: true
                              x-kubernetes-preserve-unknown-fields: true
                          x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-preserve-unknown-fields: true
                    nodeFit:
                      description: What a destination is checked for. Takes true, false, a map of toggles,
                        or a list of MatchSelector, TaintsAndTolerations, InsufficientResources, SchedulableNodes,
                        PodAffinity, TopologySpread, HostPorts, Volumes, ResourceClaims, NoCheck. Left
                        out, every check is made. A check that is off is assumed to pass. With true, a
                        pod that is evicted for its age or restarts must also fit a node other than its
                        own.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        requests:
                          description: 'The node has room for the pod''s requests. Default: true.'
                          nullable: true
                          type: boolean
                        tolerateTaints:
                          description: 'The pod tolerates the node''s taints. Default: true.'
                          nullable: true
                          type: boolean
                        affinity:
                          description: 'The node meets the pod''s required node affinity. Default: true.'
                          nullable: true
                          type: boolean
                        nodeSelector:
                          description: 'The node matches the pod''s nodeSelector. Default: true.'
                          nullable: true
                          type: boolean
                        schedulable:
                          description: 'The node is not cordoned. Default: true.'
                          nullable: true
                          type: boolean
                        podAffinity:
                          description: 'Required pod affinity and anti-affinity hold. Default: true.'
                          nullable: true
                          type: boolean
                        topologySpread:
                          description: 'DoNotSchedule spread constraints hold. Default: true.'
                          nullable: true
                          type: boolean
                        hostPorts:
                          description: 'The pod''s host ports are free. Default: true.'
                          nullable: true
                          type: boolean
                        volumes:
                          description: 'The pod''s volumes can be attached there. Default: true.'
                          nullable: true
                          type: boolean
                        resourceClaims:
                          description: 'The pod has no ResourceClaims. Default: true.'
                          nullable: true
                          type: boolean
                    nodeSelector:
                      description: Only nodes with these labels count as destinations. It does not choose
                        the nodes to evict from; the policy's own nodeSelector does.
                      nullable: true
                      type: string
                    evictLocalStoragePods:
                      description: 'Deprecated: lifts PodsWithLocalStorage. Default: false.'
                      nullable: true
                      type: boolean
                    evictDaemonSetPods:
                      description: 'Deprecated: lifts DaemonSetPods. Default: false.'
                      nullable: true
                      type: boolean
                    evictSystemCriticalPods:
                      description: 'Deprecated: lifts SystemCriticalPods. Default: false.'
                      nullable: true
                      type: boolean
                    evictFailedBarePods:
                      description: 'Deprecated: lifts FailedBarePods. Default: false.'
                      nullable: true
                      type: boolean
                    ignorePvcPods:
                      description: 'Deprecated: adds PodsWithPVC. Default: false.'
                      nullable: true
                      type: boolean
                    ignorePodsWithoutPDB:
                      description: 'Deprecated: adds PodsWithoutPDB. Default: false.'
                      nullable: true
                      type: boolean
                  x-kubernetes-preserve-unknown-fields: true
                nodeSelector:
                  description: 'Only nodes with these labels are looked at: a=b,c in (d,e).'
                  nullable: true
                  type: string
                maxNoOfPodsToEvictPerNode:
                  description: The most evictions from one node in a run.
                  nullable: true
                  type: integer
                maxNoOfPodsToEvictPerNamespace:
                  description: The most evictions from one namespace in a run.
                  nullable: true
                  type: integer
                maxNoOfPodsToEvictTotal:
                  description: The most evictions in a run.
                  nullable: true
                  type: integer
                gracePeriodSeconds:
                  description: Overrides the grace period of evicted pods. 0 kills them at once.
                  nullable: true
                  type: integer
                evictionFailureEventNotification:
                  description: 'Record a Warning Event for each eviction that is refused or fails. Default:
                    false.'
                  nullable: true
                  type: boolean
                metricsCollector:
                  description: 'Deprecated: use metricsProviders.'
                  nullable: true
                  type: object
                  properties:
                    enabled:
                      description: 'The same as a KubernetesMetrics provider. Default: false.'
                      nullable: true
                      type: boolean
                  x-kubernetes-preserve-unknown-fields: true
                metricsProviders:
                  description: How to reach sources of measured load. KubernetesMetrics needs no entry.
                  nullable: true
                  type: array
                  items:
                    nullable: true
                    type: object
                    properties:
                      source:
                        description: 'The kind of source. Each can be listed once. Values: KubernetesMetrics,
                          Prometheus, LoadWatcher.'
                        nullable: true
                        type: string
                      window:
                        description: 'How long load must last before it counts; at most 1h. Default: "5m".'
                        nullable: true
                        type: string
                      prometheus:
                        description: For source Prometheus.
                        nullable: true
                        type: object
                        properties:
                          url:
                            description: The service's address, http or https. A query string goes with
                              each request.
                            nullable: true
                            type: string
                          authToken:
                            description: The bearer token to send. Without one, the operator sends its
                              own, but only to URLs that its installer has listed.
                            nullable: true
                            type: object
                            properties:
                              secretReference:
                                description: Where the token is kept.
                                nullable: true
                                type: object
                                properties:
                                  namespace:
                                    description: The operator's own namespace, or one that its installer
                                      has listed.
                                    nullable: true
                                    type: string
                                  name:
                                    description: A Secret with the key prometheusAuthToken.
                                    nullable: true
                                    type: string
                                x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-preserve-unknown-fields: true
                          caBundle:
                            description: PEM certificates of a private authority to trust.
                            nullable: true
                            type: string
                          basicAuth:
                            description: A Secret with the keys username and password, in place of a token.
                            nullable: true
                            type: object
                            properties:
                              secretReference:
                                description: Where it is kept.
                                nullable: true
                                type: object
                                properties:
                                  namespace:
                                    description: The operator's own namespace, or one that its installer
                                      has listed.
                                    nullable: true
                                    type: string
                                  name:
                                    description: 'A Secret with the label descheduler.io/usage-credentials:
                                      "true".'
                                    nullable: true
                                    type: string
                                x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-preserve-unknown-fields: true
                          clientCertificate:
                            description: A Secret with the keys tls.crt and tls.key, for mutual TLS.
                            nullable: true
                            type: object
                            properties:
                              secretReference:
                                description: Where it is kept.
                                nullable: true
                                type: object
                                properties:
                                  namespace:
                                    description: The operator's own namespace, or one that its installer
                                      has listed.
                                    nullable: true
                                    type: string
                                  name:
                                    description: 'A Secret with the label descheduler.io/usage-credentials:
                                      "true".'
                                    nullable: true
                                    type: string
                                x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-preserve-unknown-fields: true
                          tenant:
                            description: Sent as X-Scope-OrgID, which Mimir and Cortex need.
                            nullable: true
                            type: string
                          nodeLabel:
                            description: 'The label that names a series'' node, by name or as host:port.
                              Default: "instance".'
                            nullable: true
                            type: string
                        x-kubernetes-preserve-unknown-fields: true
                      loadWatcher:
                        description: For source LoadWatcher.
                        nullable: true
                        type: object
                        properties:
                          url:
                            description: The service's address, http or https. A query string goes with
                              each request.
                            nullable: true
                            type: string
                          authToken:
                            description: The bearer token to send. Without one, the operator sends its
                              own, but only to URLs that its installer has listed.
                            nullable: true
                            type: object
                            properties:
                              secretReference:
                                description: Where the token is kept.
                                nullable: true
                                type: object
                                properties:
                                  namespace:
                                    description: The operator's own namespace, or one that its installer
                                      has listed.
                                    nullable: true
                                    type: string
                                  name:
                                    description: A Secret with the key prometheusAuthToken.
                                    nullable: true
                                    type: string
                                x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-preserve-unknown-fields: true
                          caBundle:
                            description: PEM certificates of a private authority to trust.
                            nullable: true
                            type: string
                          basicAuth:
                            description: A Secret with the keys username and password, in place of a token.
                            nullable: true
                            type: object
                            properties:
                              secretReference:
                                description: Where it is kept.
                                nullable: true
                                type: object
                                properties:
                                  namespace:
                                    description: The operator's own namespace, or one that its installer
                                      has listed.
                                    nullable: true
                                    type: string
                                  name:
                                    description: 'A Secret with the label descheduler.io/usage-credentials:
                                      "true".'
                                    nullable: true
                                    type: string
                                x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-preserve-unknown-fields: true
                          clientCertificate:
                            description: A Secret with the keys tls.crt and tls.key, for mutual TLS.
                            nullable: true
                            type: object
                            properties:
                              secretReference:
                                description: Where it is kept.
                                nullable: true
                                type: object
                                properties:
                                  namespace:
                                    description: The operator's own namespace, or one that its installer
                                      has listed.
                                    nullable: true
                                    type: string
                                  name:
                                    description: 'A Secret with the label descheduler.io/usage-credentials:
                                      "true".'
                                    nullable: true
                                    type: string
                                x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-preserve-unknown-fields: true
                          tenant:
                            description: Sent as X-Scope-OrgID, which Mimir and Cortex need.
                            nullable: true
                            type: string
                        x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-preserve-unknown-fields: true
                profiles:
                  description: Sets of strategies, each set with its own evictors.
                  nullable: true
                  type: array
                  items:
                    nullable: true
                    type: object
                    properties:
                      name:
                        description: Labels its evictions in status and metrics.
                        nullable: true
                        type: string
                      pluginConfig:
                        description: An entry for each enabled plugin, with its arguments.
                        nullable: true
                        type: array
                        items:
                          nullable: true
                          type: object
                          properties:
                            name:
                              description: The plugin's name.
                              nullable: true
                              type: string
                            args:
                              description: The plugin's arguments.
                              type: object
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              properties:
                                evictableNamespaces:
                                  description: 'Consolidate, HighNodeUtilization, LoadVariationRiskBalancing,
                                    LowNodeUtilization, MakeRoomForPendingPods, TargetLoadPacking: (map)
                                    Pods of excluded namespaces count as load but are never evicted.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    include:
                                      description: Not supported here; it must be empty.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      items:
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                    exclude:
                                      description: No pods in these namespaces. A name that ends in *
                                        is a prefix.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      items:
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                nodeSelector:
                                  description: 'Consolidate, HighNodeUtilization, LoadVariationRiskBalancing,
                                    LowNodeUtilization, MakeRoomForPendingPods, TargetLoadPacking: (string)
                                    Of the policy''s nodes, only those with these labels are judged and
                                    lose pods.

                                    DefaultEvictor: (string) Only nodes with these labels count as destinations.
                                    It does not choose the nodes to evict from; the policy''s own nodeSelector
                                    does.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                maxUtilization:
                                  description: 'Consolidate: (map of number) Percent of allocatable, by
                                    resource, that requests may reach on a node that takes pods. cpu and
                                    memory are 90 unless given, and any other resource is 100. Default:
                                    {"cpu": 90.0, "memory": 90.0}.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                spareCapacity:
                                  description: 'Consolidate: (map of string or number) Amounts to leave
                                    free in each zone, such as cpu: 4 and memory: 16Gi.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                prices:
                                  description: 'Consolidate: (map) For nodes without the descheduler.io/hourly-cost
                                    annotation. With no price, a node''s size stands in.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    nodeLabel:
                                      description: 'The node label that table goes by. Default: "node.kubernetes.io/instance-type".'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    table:
                                      description: The price an hour for each value of nodeLabel.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    openCost:
                                      description: 'Read OpenCost''s node_total_hourly_cost from the Prometheus
                                        that metricsProviders names. Default: false.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                holdFor:
                                  description: 'Consolidate: (string) How long new pods are kept off an
                                    emptied node, so that an autoscaler can remove it. The installer must
                                    allow directing or steering. Default: "15m".'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                labelSelector:
                                  description: 'DefaultEvictor, MoveToCheaperNodes, PodLifeTime, PodStatusPhase,
                                    RemoveFailedPods, RemovePodsHavingTooManyRestarts, RemovePodsViolatingInterPodAntiAffinity,
                                    RemovePodsViolatingNodeAffinity, RemovePodsViolatingNodeTaints, RemovePodsViolatingPodAffinity,
                                    RemovePodsViolatingTopologySpreadConstraint: (map) Only pods with
                                    these labels may be evicted.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    matchLabels:
                                      description: Labels that must be equal.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      items:
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                        properties:
                                          key:
                                            description: The label's key.
                                            nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          operator:
                                            description: 'How the label relates to the values. Values:
                                              In, NotIn, Exists, DoesNotExist.'
                                            nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          values:
                                            description: For In and NotIn only.
                                            nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                            items:
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                namespaceLabelSelector:
                                  description: 'DefaultEvictor: (map) Only pods in namespaces with these
                                    labels may be evicted.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    matchLabels:
                                      description: Labels that must be equal.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      items:
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                        properties:
                                          key:
                                            description: The label's key.
                                            nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          operator:
                                            description: 'How the label relates to the values. Values:
                                              In, NotIn, Exists, DoesNotExist.'
                                            nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          values:
                                            description: For In and NotIn only.
                                            nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                            items:
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                excludeOwnerKinds:
                                  description: 'DefaultEvictor, RemoveDuplicates, RemoveFailedPods: (list
                                    of string) No pods with an owner, or top owner, of one of these kinds.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  items:
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                priorityThreshold:
                                  description: 'DefaultEvictor: (map) Pods at or above this priority are
                                    protected.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    value:
                                      description: A priority.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: A PriorityClass, whose value is used.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                minReplicas:
                                  description: 'DefaultEvictor: (integer) Pods of workloads with fewer
                                    replicas than this are protected. Default: 0.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                minPodAge:
                                  description: 'DefaultEvictor: (string) Pods that started less than this
                                    long ago are protected. Default: "0".'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                noEvictionPolicy:
                                  description: 'DefaultEvictor: (string) Whether the prefer-no-eviction
                                    annotation puts a pod last or protects it. Values: Preferred, Mandatory.
                                    Default: "Preferred".'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                podProtections:
                                  description: 'DefaultEvictor: (map) Which kinds of pod are protected.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    defaultDisabled:
                                      description: 'Protections to lift. Values: PodsWithLocalStorage,
                                        PodsWithEmptyDir, DaemonSetPods, SystemCriticalPods, FailedBarePods,
                                        RunningJobs, StartingPods, RollingWorkloads.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      items:
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                    extraEnabled:
                                      description: 'Protections to add. Values: PodsWithPVC, PodsWithoutPDB,
                                        PodsWithResourceClaims.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      items:
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                    config:
                                      description: Settings of single protections.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      properties:
                                        PodsWithPVC:
                                          description: Narrows PodsWithPVC.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                          properties:
                                            protectedStorageClasses:
                                              description: Protect only claims of these classes, and those
                                                of unknown class.
                                              nullable: true
                                              x-kubernetes-preserve-unknown-fields: true
                                              items:
                                                nullable: true
                                                x-kubernetes-preserve-unknown-fields: true
                                                properties:
                                                  name:
                                                    description: The name of a StorageClass.
                                                    nullable: true
                                                    x-kubernetes-preserve-unknown-fields: true
                                nodeFit:
                                  description: 'DefaultEvictor: (boolean or list or map) What a destination
                                    is checked for. Takes true, false, a map of toggles, or a list of
                                    MatchSelector, TaintsAndTolerations, InsufficientResources, SchedulableNodes,
                                    PodAffinity, TopologySpread, HostPorts, Volumes, ResourceClaims, NoCheck.
                                    Left out, every check is made. A check that is off is assumed to pass.
                                    With true, a pod that is evicted for its age or restarts must also
                                    fit a node other than its own.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    requests:
                                      description: 'The node has room for the pod''s requests. Default:
                                        true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    tolerateTaints:
                                      description: 'The pod tolerates the node''s taints. Default: true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    affinity:
                                      description: 'The node meets the pod''s required node affinity.
                                        Default: true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    nodeSelector:
                                      description: 'The node matches the pod''s nodeSelector. Default:
                                        true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    schedulable:
                                      description: 'The node is not cordoned. Default: true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    podAffinity:
                                      description: 'Required pod affinity and anti-affinity hold. Default:
                                        true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    topologySpread:
                                      description: 'DoNotSchedule spread constraints hold. Default: true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    hostPorts:
                                      description: 'The pod''s host ports are free. Default: true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    volumes:
                                      description: 'The pod''s volumes can be attached there. Default:
                                        true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    resourceClaims:
                                      description: 'The pod has no ResourceClaims. Default: true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                evictLocalStoragePods:
                                  description: 'DefaultEvictor: (boolean) Deprecated: lifts PodsWithLocalStorage.
                                    Default: false.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                evictDaemonSetPods:
                                  description: 'DefaultEvictor: (boolean) Deprecated: lifts DaemonSetPods.
                                    Default: false.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                evictSystemCriticalPods:
                                  description: 'DefaultEvictor: (boolean) Deprecated: lifts SystemCriticalPods.
                                    Default: false.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                evictFailedBarePods:
                                  description: 'DefaultEvictor: (boolean) Deprecated: lifts FailedBarePods.
                                    Default: false.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                ignorePvcPods:
                                  description: 'DefaultEvictor: (boolean) Deprecated: adds PodsWithPVC.
                                    Default: false.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                ignorePodsWithoutPDB:
                                  description: 'DefaultEvictor: (boolean) Deprecated: adds PodsWithoutPDB.
                                    Default: false.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                thresholds:
                                  description: 'HighNodeUtilization, LowNodeUtilization: (map of number)
                                    Percent of allocatable, by resource. A node at or under all is under-used.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                numberOfNodes:
                                  description: 'HighNodeUtilization, LowNodeUtilization: (integer) Act
                                    only when more nodes than this are under-used. Default: 0.

                                    TargetLoadPacking: (integer) Act only while more nodes than this are
                                    below lowUtilization. Default: 0.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                metricsUtilization:
                                  description: 'HighNodeUtilization, LowNodeUtilization: (map) Go by measured
                                    usage instead of requests. With Prometheus, the only resource in the
                                    thresholds is MetricResource.

                                    LoadVariationRiskBalancing: (map) Where cpu and memory load are measured;
                                    KubernetesMetrics unless set.

                                    TargetLoadPacking: (map) Where cpu load is measured; KubernetesMetrics
                                    unless set.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    source:
                                      description: 'Where measurements come from. metricsProviders says
                                        how to reach it. Values: KubernetesMetrics, Prometheus, LoadWatcher.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    prometheus:
                                      description: For source Prometheus.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      properties:
                                        query:
                                          description: PromQL giving one series a node, with values from
                                            0 to 1.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        memoryQuery:
                                          description: Like query, which is cpu, for memory.
                                          nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                    metricsServer:
                                      description: 'Deprecated: use source KubernetesMetrics. Default:
                                        false.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                evictionModes:
                                  description: 'HighNodeUtilization: (list of string) With this mode,
                                    only pods that request a listed resource are evicted. Values: OnlyThresholdingResources.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  items:
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                skipCordonedNodes:
                                  description: 'HighNodeUtilization: (boolean) Leave the pods of a cordoned
                                    node alone. Default: false.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                safeVarianceMargin:
                                  description: 'LoadVariationRiskBalancing: (number) How many times the
                                    variation of load is added to its mean. Default: 1.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                safeVarianceSensitivity:
                                  description: 'LoadVariationRiskBalancing: (number) The root taken of
                                    the standard deviation; above 1 magnifies it. Default: 1.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                riskThreshold:
                                  description: 'LoadVariationRiskBalancing: (number) A node is risky when
                                    its mean load plus variation is above this percent. Default: 70.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                targetThresholds:
                                  description: 'LowNodeUtilization: (map of number) Percent of allocatable,
                                    by resource. A node above any is over-used.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                useDeviationThresholds:
                                  description: 'LowNodeUtilization: (boolean) Read both maps as distances
                                    below and above the mean of the nodes that a node''s pods can use.
                                    Default: false.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                fillEmptyNodes:
                                  description: 'LowNodeUtilization: (boolean) Also fill a node that is
                                    far below the mean in load or in number of pods, even if no node is
                                    over the target. Default: false.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                keepGpuNodeFree:
                                  description: 'LowNodeUtilization: (boolean) Move no pod to the last
                                    node whose GPUs are all free. Default: false.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                evictionLimits:
                                  description: 'LowNodeUtilization: (map) Limits of this strategy alone.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    node:
                                      description: The most evictions from one node in a run.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                waitFor:
                                  description: 'MakeRoomForPendingPods: (string) How long a pod is left
                                    Pending first, so that an autoscaler can add a node or the scheduler
                                    can preempt. Default: "2m".'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                namespaces:
                                  description: 'MoveToCheaperNodes, PodLifeTime, PodStatusPhase, RemoveDuplicates,
                                    RemoveFailedPods, RemovePodsHavingTooManyRestarts, RemovePodsViolatingInterPodAntiAffinity,
                                    RemovePodsViolatingNodeAffinity, RemovePodsViolatingNodeTaints, RemovePodsViolatingPodAffinity,
                                    RemovePodsViolatingTopologySpreadConstraint: (map) The namespaces
                                    whose pods may be evicted.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    include:
                                      description: Only pods in these namespaces. A name that ends in
                                        * is a prefix.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      items:
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                    exclude:
                                      description: No pods in these namespaces. A name that ends in *
                                        is a prefix.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      items:
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                cheaperNodes:
                                  description: 'MoveToCheaperNodes: (string) The labels of the cheaper
                                    tier: a=b. Unless set, the tier is the nodes that AWS, Azure, Google
                                    or Karpenter label as spot.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                requireToleration:
                                  description: 'MoveToCheaperNodes: (boolean) Move a pod only to a tainted
                                    node, and only if it tolerates that taint by name. Otherwise every
                                    pod that can run on the tier is moved. Default: true.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                exitCodes:
                                  description: 'PodLifeTime, PodStatusPhase, RemoveFailedPods: (list of
                                    integer) A container is terminated with one of these codes.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  items:
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                conditions:
                                  description: 'PodLifeTime, PodStatusPhase: (list of map) A condition
                                    of the pod equals every field given in one of these entries.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  items:
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                    properties:
                                      type:
                                        description: The condition's type, such as Ready.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      status:
                                        description: 'Its status: "True", "False" or "Unknown".'
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      reason:
                                        description: Its reason.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      minTimeSinceLastTransitionSeconds:
                                        description: It last changed at least this long ago.
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                ownerKinds:
                                  description: 'PodLifeTime, PodStatusPhase: (map) Kinds of the pod''s
                                    owner, or of its top owner such as Deployment or CronJob.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    include:
                                      description: Only pods with an owner of one of these kinds.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      items:
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                    exclude:
                                      description: No pods with an owner of one of these kinds.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      items:
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                includingInitContainers:
                                  description: 'PodLifeTime, PodStatusPhase, RemoveFailedPods: (boolean)
                                    Look at init containers too. Default: false.

                                    RemovePodsHavingTooManyRestarts: (boolean) Count init containers too.
                                    Default: false.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                includingEphemeralContainers:
                                  description: 'PodLifeTime, PodStatusPhase: (boolean) Look at the states
                                    of ephemeral containers too. Default: false.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                maxPodLifeTimeSeconds:
                                  description: 'PodLifeTime: (integer) The pod is older than this.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                states:
                                  description: 'PodLifeTime: (list of string) One of these is the pod''s
                                    phase, its reason or a container''s reason. Values: Running, Pending,
                                    Succeeded, Failed, Unknown, NodeAffinity, NodeLost, Shutdown, UnexpectedAdmissionError,
                                    PodInitializing, ContainerCreating, ImagePullBackOff, CrashLoopBackOff,
                                    CreateContainerConfigError, ErrImagePull, CreateContainerError, InvalidImageName,
                                    OOMKilled, Error, Completed, DeadlineExceeded, Evicted, ContainerCannotRun,
                                    StartError.

                                    PodStatusPhase: (list of string) One of these is the pod''s phase,
                                    its reason or a container''s reason.

                                    RemovePodsHavingTooManyRestarts: (list of string) One of these is
                                    the pod''s phase or a container''s waiting reason. Values: Running,
                                    CrashLoopBackOff.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  items:
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                maxLifetimeSeconds:
                                  description: 'PodStatusPhase: (integer) The pod is older than this.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                podStatuses:
                                  description: 'PodStatusPhase: (list of string) One of these is the pod''s
                                    phase, its reason or the STATUS kubectl prints.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  items:
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                containerStatuses:
                                  description: 'PodStatusPhase: (list of string) A container is waiting
                                    or terminated for one of these reasons.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  items:
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                maxRestarts:
                                  description: 'PodStatusPhase: (integer) The containers of a live pod
                                    have restarted more often than this in all.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                restartedWithinSeconds:
                                  description: 'PodStatusPhase: (integer) For maxRestarts, the last restart
                                    is this recent. 0 means at any time. Default: 86400.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                minStateSeconds:
                                  description: 'PodStatusPhase: (integer) The pod has been in the matching
                                    state for at least this long. Default: 0.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                minPodLifetimeSeconds:
                                  description: 'RemoveFailedPods: (integer) The pod is at least this old.
                                    Default: 3600.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                reasons:
                                  description: 'RemoveFailedPods: (list of string) One of these is the
                                    pod''s reason or a container''s reason.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  items:
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                podRestartThreshold:
                                  description: 'RemovePodsHavingTooManyRestarts: (integer) The pod''s
                                    containers have restarted at least this often.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                nodeAffinityType:
                                  description: 'RemovePodsViolatingNodeAffinity: (list of string) The
                                    kinds of node affinity to restore, in this order. Values: requiredDuringSchedulingIgnoredDuringExecution,
                                    preferredDuringSchedulingIgnoredDuringExecution.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  items:
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                includePreferNoSchedule:
                                  description: 'RemovePodsViolatingNodeTaints: (boolean) Heed PreferNoSchedule
                                    taints as well as NoSchedule ones. Default: false.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                excludedTaints:
                                  description: 'RemovePodsViolatingNodeTaints: (list of string) Taints
                                    to ignore, as key or key=value, besides those that system components
                                    set for a while.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  items:
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                includedTaints:
                                  description: 'RemovePodsViolatingNodeTaints: (list of string) Heed only
                                    these taints, passing ones included: key or key=value.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  items:
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                podAffinityType:
                                  description: 'RemovePodsViolatingPodAffinity: (list of string) The required
                                    type is required pod affinity. The preferred type is preferred pod
                                    affinity and anti-affinity. Values: requiredDuringSchedulingIgnoredDuringExecution,
                                    preferredDuringSchedulingIgnoredDuringExecution. Default: ["requiredDuringSchedulingIgnoredDuringExecution",
                                    "preferredDuringSchedulingIgnoredDuringExecution"].'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  items:
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                constraints:
                                  description: 'RemovePodsViolatingTopologySpreadConstraint: (list of
                                    string) The kinds of constraint to restore. Empty means DoNotSchedule.
                                    Values: DoNotSchedule, ScheduleAnyway.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  items:
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                topologyBalanceNodeFit:
                                  description: 'RemovePodsViolatingTopologySpreadConstraint: (boolean
                                    or list or map) What a node in an emptier domain is checked for. Takes
                                    true, false, a map of toggles, or a list of MatchSelector, TaintsAndTolerations,
                                    InsufficientResources, SchedulableNodes, PodAffinity, TopologySpread,
                                    HostPorts, Volumes, ResourceClaims, NoCheck. Left out, every check
                                    is made. A check that is off is assumed to pass.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    requests:
                                      description: 'The node has room for the pod''s requests. Default:
                                        true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    tolerateTaints:
                                      description: 'The pod tolerates the node''s taints. Default: true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    affinity:
                                      description: 'The node meets the pod''s required node affinity.
                                        Default: true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    nodeSelector:
                                      description: 'The node matches the pod''s nodeSelector. Default:
                                        true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    schedulable:
                                      description: 'The node is not cordoned. Default: true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    podAffinity:
                                      description: 'Required pod affinity and anti-affinity hold. Default:
                                        true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    topologySpread:
                                      description: 'DoNotSchedule spread constraints hold. Default: true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    hostPorts:
                                      description: 'The pod''s host ports are free. Default: true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    volumes:
                                      description: 'The pod''s volumes can be attached there. Default:
                                        true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    resourceClaims:
                                      description: 'The pod has no ResourceClaims. Default: true.'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                targetUtilization:
                                  description: 'TargetLoadPacking: (integer) The cpu load, in percent,
                                    up to which nodes are filled. Default: 40.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                defaultRequests:
                                  description: 'TargetLoadPacking: (map) The predicted load of a container
                                    with no cpu request or limit.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    cpu:
                                      description: 'A quantity, such as 500m. Default: "1000m".'
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                defaultRequestsMultiplier:
                                  description: 'TargetLoadPacking: (string or number) A container with
                                    no cpu limit is predicted to use its request times this. Default:
                                    "1.5".'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                lowUtilization:
                                  description: 'TargetLoadPacking: (number) A node below this cpu load
                                    has room to spare; the target unless set.'
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                          x-kubernetes-preserve-unknown-fields: true
                      plugins:
                        description: Which plugins run, and where.
                        nullable: true
                        type: object
                        properties:
                          deschedule:
                            description: Strategies that judge pods one by one. Those of every profile
                              run first.
                            nullable: true
                            type: object
                            properties:
                              enabled:
                                description: The plugins to run here, in order.
                                nullable: true
                                type: array
                                items:
                                  nullable: true
                                  type: string
                              disabled:
                                description: Plugins that do not run here, even if enabled. "*" is every
                                  strategy, or every evictor that enabled does not name.
                                nullable: true
                                type: array
                                items:
                                  nullable: true
                                  type: string
                            x-kubernetes-preserve-unknown-fields: true
                          balance:
                            description: Strategies that judge groups of pods or nodes.
                            nullable: true
                            type: object
                            properties:
                              enabled:
                                description: The plugins to run here, in order.
                                nullable: true
                                type: array
                                items:
                                  nullable: true
                                  type: string
                              disabled:
                                description: Plugins that do not run here, even if enabled. "*" is every
                                  strategy, or every evictor that enabled does not name.
                                nullable: true
                                type: array
                                items:
                                  nullable: true
                                  type: string
                            x-kubernetes-preserve-unknown-fields: true
                          filter:
                            description: Evictors that protect pods. DefaultEvictor is on by default.
                            nullable: true
                            type: object
                            properties:
                              enabled:
                                description: The plugins to run here, in order.
                                nullable: true
                                type: array
                                items:
                                  nullable: true
                                  type: string
                              disabled:
                                description: Plugins that do not run here, even if enabled. "*" is every
                                  strategy, or every evictor that enabled does not name.
                                nullable: true
                                type: array
                                items:
                                  nullable: true
                                  type: string
                            x-kubernetes-preserve-unknown-fields: true
                          preEvictionFilter:
                            description: Evictors asked after those at filter. DefaultEvictor is on by
                              default, for nodeFit and namespaceLabelSelector.
                            nullable: true
                            type: object
                            properties:
                              enabled:
                                description: The plugins to run here, in order.
                                nullable: true
                                type: array
                                items:
                                  nullable: true
                                  type: string
                              disabled:
                                description: Plugins that do not run here, even if enabled. "*" is every
                                  strategy, or every evictor that enabled does not name.
                                nullable: true
                                type: array
                                items:
                                  nullable: true
                                  type: string
                            x-kubernetes-preserve-unknown-fields: true
                          sort:
                            description: Evictors that choose among the pods a strategy offers. DefaultEvictor
                              is on by default.
                            nullable: true
                            type: object
                            properties:
                              enabled:
                                description: The plugins to run here, in order.
                                nullable: true
                                type: array
                                items:
                                  nullable: true
                                  type: string
                              disabled:
                                description: Plugins that do not run here, even if enabled. "*" is every
                                  strategy, or every evictor that enabled does not name.
                                nullable: true
                                type: array
                                items:
                                  nullable: true
                                  type: string
                            x-kubernetes-preserve-unknown-fields: true
                          preEvictionSort:
                            description: Like sort, but these also override a strategy's own order, such
                              as oldest first.
                            nullable: true
                            type: object
                            properties:
                              enabled:
                                description: The plugins to run here, in order.
                                nullable: true
                                type: array
                                items:
                                  nullable: true
                                  type: string
                              disabled:
                                description: Plugins that do not run here, even if enabled. "*" is every
                                  strategy, or every evictor that enabled does not name.
                                nullable: true
                                type: array
                                items:
                                  nullable: true
                                  type: string
                            x-kubernetes-preserve-unknown-fields: true
                          preevictionfilter:
                            description: Another spelling of preEvictionFilter.
                            nullable: true
                            type: object
                            properties:
                              enabled:
                                description: The plugins to run here, in order.
                                nullable: true
                                type: array
                                items:
                                  nullable: true
                                  type: string
                              disabled:
                                description: Plugins that do not run here, even if enabled. "*" is every
                                  strategy, or every evictor that enabled does not name.
                                nullable: true
                                type: array
                                items:
                                  nullable: true
                                  type: string
                            x-kubernetes-preserve-unknown-fields: true
                          presort:
                            description: Another spelling of preEvictionSort.
                            nullable: true
                            type: object
                            properties:
                              enabled:
                                description: The plugins to run here, in order.
                                nullable: true
                                type: array
                                items:
                                  nullable: true
                                  type: string
                              disabled:
                                description: Plugins that do not run here, even if enabled. "*" is every
                                  strategy, or every evictor that enabled does not name.
                                nullable: true
                                type: array
                                items:
                                  nullable: true
                                  type: string
                            x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-preserve-unknown-fields: true
              x-kubernetes-preserve-unknown-fields: true
              description: Which pods to evict, when, and how carefully.
            status:
              description: What the operator has done with the policy. It stays under 64 KiB.
              type: object
              properties:
                observedGeneration:
                  description: 'The generation of the spec that the operator last acted on. Default: -1.'
                  type: integer
                conditions:
                  description: Ready, Reconciling and Stalled.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        description: Ready, Reconciling or Stalled.
                        type: string
                      status:
                        description: True, False or Unknown.
                        type: string
                      reason:
                        description: The cause, as one CamelCase word.
                        type: string
                      message:
                        description: The cause, and what to do about it.
                        type: string
                      lastTransitionTime:
                        description: When `status` last changed.
                        type: string
                        format: date-time
                      observedGeneration:
                        description: The generation that was judged.
                        type: integer
                cadence:
                  description: The interval or the cron schedule in force.
                  type: string
                totalEvicted:
                  description: Pods evicted by all runs together.
                  type: integer
                nextRunTime:
                  description: When the next run is due. Absent while suspended or invalid.
                  type: string
                  format: date-time
                lastRun:
                  description: The run under way, or else the latest one.
                  type: object
                  properties:
                    name:
                      description: Its DeschedulerRun, if it has one.
                      type: string
                    startTime:
                      description: When the run began.
                      type: string
                      format: date-time
                    generation:
                      description: 'The generation of the spec that it ran. Default: 0.'
                      type: integer
                    completionTime:
                      description: When it ended, if it has.
                      type: string
                      format: date-time
                    trigger:
                      description: 'What started it: Schedule, Edit, Request, NodeChange or Approval.'
                      type: string
                    result:
                      description: Running, Completed, Stopped, Interrupted or Failed. A DeschedulerRun
                        can also be AwaitingApproval, Superseded or Expired.
                      type: string
                    message:
                      description: Why it did not complete.
                      type: string
                    dryRun:
                      description: 'Whether it only reported what it would evict. Default: false.'
                      type: boolean
                    summary:
                      description: What the run did, or why it did nothing.
                      type: string
                    evicted:
                      description: 'Pods evicted. Always 0 in a dry run. Default: 0.'
                      type: integer
                    wouldEvict:
                      description: Pods that a dry run would have evicted.
                      type: integer
                    outcomes:
                      description: Replacements, counted by how they fared.
                      type: object
                      additionalProperties:
                        type: integer
                    directed:
                      description: Replacements that were sent to a node.
                      type: integer
                    directedLanded:
                      description: Those of them that landed there.
                      type: integer
                    nodesEmptied:
                      description: Nodes that it left with no pod to move.
                      type: integer
                    hourlySaving:
                      description: What those nodes cost an hour.
                      type: number
                    strategies:
                      description: Counts and errors by strategy.
                      type: array
                      items:
                        type: object
                        properties:
                          profile:
                            description: The profile's name.
                            type: string
                          strategy:
                            description: The strategy's name.
                            type: string
                          evicted:
                            description: 'Pods that it evicted, or in a dry run would have. Default: 0.'
                            type: integer
                          refused:
                            description: 'Pods that it selected and that stayed. Default: 0.'
                            type: integer
                          message:
                            description: Why it selected nothing, or was stopped.
                            type: string
                          shortfall:
                            description: What is left of its goal.
                            type: string
                          unmet:
                            description: The figure in `shortfall`.
                            type: integer
                          error:
                            description: The error that its plugin raised.
                            type: string
                    refusals:
                      description: Selected pods that stayed, by reason.
                      type: array
                      items:
                        type: object
                        properties:
                          reason:
                            description: Why they stayed, such as NoNodeFits or DisruptionBudget.
                            type: string
                          count:
                            description: How many stayed for this reason.
                            type: integer
                          examples:
                            description: The first few of them.
                            type: array
                            items:
                              type: object
                              properties:
                                namespace:
                                  description: The pod's namespace.
                                  type: string
                                pod:
                                  description: The pod's name.
                                  type: string
                                strategy:
                                  description: The strategy that selected it.
                                  type: string
                                message:
                                  description: What stood in the way.
                                  type: string
                                remedy:
                                  description: The setting that would change the answer.
                                  type: string
                    evictions:
                      description: A sample of the evictions, in which bad outcomes come first.
                      type: array
                      items:
                        type: object
                        properties:
                          namespace:
                            description: The pod's namespace.
                            type: string
                          pod:
                            description: The pod's name.
                            type: string
                          uid:
                            description: The pod's UID.
                            type: string
                          workload:
                            description: Its top owner, as NAMESPACE/KIND/NAME.
                            type: string
                          time:
                            description: When it was evicted.
                            type: string
                            format: date-time
                          node:
                            description: The node that it left.
                            type: string
                          strategy:
                            description: The strategy that selected it.
                            type: string
                          why:
                            description: Why the strategy selected it.
                            type: string
                          predictedNode:
                            description: Where its replacement was likeliest to land.
                            type: string
                          directed:
                            description: True if its replacement is sent there.
                            type: boolean
                          downtime:
                            description: True if its workload has no available replica meanwhile.
                            type: boolean
                          replacement:
                            description: The name of the pod that replaced it.
                            type: string
                          actualNode:
                            description: Where its replacement landed.
                            type: string
                          outcome:
                            description: Improved, Bounced, Stranded or NotReady; InFlight while the replacement
                              is awaited, Removed where none was due, and Kept if the pod stayed. Planned
                              until it is evicted, Dropped if it never was, and Unknown if the operator
                              lost track of it.
                            type: string
                          message:
                            description: What went wrong, and the likely cause.
                            type: string
                    notices:
                      description: What the run had to work around, such as a node without usage data.
                      type: array
                      items:
                        type: string
                awaitingApproval:
                  description: Set while a plan waits for approval.
                  type: object
                  properties:
                    run:
                      description: The DeschedulerRun that holds it.
                      type: string
                    evictions:
                      description: How many pods it would evict.
                      type: integer
                    expiryTime:
                      description: When it lapses.
                      type: string
                      format: date-time
                lastHandledRunRequest:
                  description: The descheduler.io/run-requested-at value that was last acted on.
                  type: string
                notices:
                  description: Remarks on the spec that do not make it invalid.
                  type: array
                  items:
                    type: string
                backoffs:
                  description: Workloads whose evictions did not help.
                  type: array
                  items:
                    type: object
                    properties:
                      namespace:
                        description: The workload's namespace.
                        type: string
                      kind:
                        description: The workload's kind.
                        type: string
                      name:
                        description: The workload's name.
                        type: string
                      failures:
                        description: Its bad outcomes in a row; each doubles the wait.
                        type: integer
                      until:
                        description: When its pods may be evicted again.
                        type: string
                        format: date-time
                      outcome:
                        description: 'The latest of them: Bounced, Stranded or NotReady.'
                        type: string
                consecutiveBadOutcomes:
                  description: Bad outcomes since the last good one. Several pause the policy.
                  type: integer
                pause:
                  description: Set while the policy has paused itself.
                  type: object
                  properties:
                    until:
                      description: When the policy tries again by itself.
                      type: string
                      format: date-time
                    outcome:
                      description: 'The latest bad outcome: Bounced, Stranded or NotReady.'
                      type: string
                    message:
                      description: What went wrong, and the likely cause.
                      type: string
              default:
                observedGeneration: -1
          type: object
