# Generated from the policy models by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deschedulerruns.descheduler.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: descheduler.io
  scope: Cluster
  names:
    kind: DeschedulerRun
    plural: deschedulerruns
    singular: deschedulerrun
    shortNames:
      - dsr
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Policy
          type: string
          jsonPath: .spec.policy
        - name: Result
          type: string
          jsonPath: .status.result
        - name: Planned
          type: integer
          jsonPath: .status.planned
        - name: Evicted
          type: integer
          jsonPath: .status.evicted
        - name: Went badly
          type: integer
          jsonPath: .status.badOutcomes
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Approved
          type: boolean
          jsonPath: .spec.approved
          priority: 1
        - name: Summary
          type: string
          jsonPath: .status.summary
          priority: 1
      schema:
        openAPIV3Schema:
          description: One run of a DeschedulerPolicy that evicted pods, or asks to.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: The policy that the run belongs to, and the consent to its plan.
              type: object
              properties:
                policy:
                  description: The DeschedulerPolicy's name.
                  type: string
                  maxLength: 253
                approved:
                  description: 'Set it to true to consent to a plan that is AwaitingApproval. Default:
                    false.'
                  type: boolean
                  default: false
              required:
                - policy
            status:
              description: The plan and what came of it. Only the operator writes it. The counts are complete.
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
                  description: Running, Completed, Stopped, Interrupted or Failed. A DeschedulerRun can
                    also be AwaitingApproval, Superseded or Expired.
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
                  description: Each planned pod, and what became of it.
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
                          until it is evicted, Dropped if it never was, and Unknown if the operator lost
                          track of it.
                        type: string
                      message:
                        description: What went wrong, and the likely cause.
                        type: string
                notices:
                  description: What the run had to work around, such as a node without usage data.
                  type: array
                  items:
                    type: string
                policyUid:
                  description: The UID of the DeschedulerPolicy.
                  type: string
                expiryTime:
                  description: When a plan that waits lapses.
                  type: string
                  format: date-time
                planned:
                  description: 'Pods that were planned, whether or not they were evicted. Default: 0.'
                  type: integer
                badOutcomes:
                  description: 'Outcomes that are Bounced, Stranded or NotReady. Default: 0.'
                  type: integer
                unlisted:
                  description: Evicted pods that do not fit in `evictions`.
                  type: integer
          x-kubernetes-validations:
            - rule: self.spec.policy == oldSelf.spec.policy
              message: spec.policy cannot be changed
              fieldPath: .spec
            - rule: self.spec.approved == oldSelf.spec.approved || has(self.status) && has(self.status.result)
                && self.status.result == 'AwaitingApproval'
              message: this run is not awaiting approval; see its status.result
              fieldPath: .spec
          type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deschedulerreports.descheduler.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: descheduler.io
  scope: Namespaced
  names:
    kind: DeschedulerReport
    plural: deschedulerreports
    singular: deschedulerreport
    shortNames:
      - dsreport
  versions:
    - name: v1beta1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Evicted
          type: integer
          jsonPath: .report.totalEvicted
        - name: Last eviction
          type: date
          jsonPath: .report.evictions[0].time
        - name: Planned
          type: integer
          jsonPath: .report.totalPlanned
        - name: Staying
          type: integer
          jsonPath: .report.totalStaying
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: What the descheduler has moved in a namespace, plans to, and leaves alone.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            report:
              description: It names nothing in any other namespace. The totals are complete; the lists
                are bounded.
              type: object
              properties:
                updateTime:
                  description: When it last changed.
                  type: string
                  format: date-time
                totalEvicted:
                  description: 'Pods evicted since the report was created. Default: 0.'
                  type: integer
                totalPlanned:
                  description: 'Pods that a dry run or a waiting plan would evict. Default: 0.'
                  type: integer
                totalStaying:
                  description: 'Refusals of this namespace''s pods in the last runs. Default: 0.'
                  type: integer
                evictions:
                  description: Evicted pods, the latest first.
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
                          until it is evicted, Dropped if it never was, and Unknown if the operator lost
                          track of it.
                        type: string
                      message:
                        description: What went wrong, and the likely cause.
                        type: string
                      policy:
                        description: The DeschedulerPolicy's name.
                        type: string
                      run:
                        description: The DeschedulerRun's name.
                        type: string
                planned:
                  description: Pods that a dry run or a waiting plan would evict.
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
                          until it is evicted, Dropped if it never was, and Unknown if the operator lost
                          track of it.
                        type: string
                      message:
                        description: What went wrong, and the likely cause.
                        type: string
                      policy:
                        description: The DeschedulerPolicy's name.
                        type: string
                      run:
                        description: The DeschedulerRun's name.
                        type: string
                staying:
                  description: Selected pods that stayed, by workload.
                  type: array
                  items:
                    type: object
                    properties:
                      policy:
                        description: The DeschedulerPolicy's name.
                        type: string
                      strategy:
                        description: The strategy that selected them.
                        type: string
                      workload:
                        description: Their top owner, as NAMESPACE/KIND/NAME.
                        type: string
                      count:
                        description: How many they are.
                        type: integer
                      pods:
                        description: The names of the first 50.
                        type: array
                        items:
                          type: string
                      why:
                        description: Why the strategy selected the first of them.
                        type: string
                      reason:
                        description: Why they stayed, such as NoNodeFits or DisruptionBudget.
                        type: string
                      message:
                        description: What stood in the way of the first of them.
                        type: string
                      remedy:
                        description: The setting that would change the answer.
                        type: string
          type: object
