# Moves pods off nodes that were tainted after they arrived, but not off cordoned ones.
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: node-taints
spec:
  profiles:
    - name: main
      pluginConfig:
        - name: RemovePodsViolatingNodeTaints
          args:
            excludedTaints: [node.kubernetes.io/unschedulable]
      plugins:
        deschedule:
          enabled: [RemovePodsViolatingNodeTaints]
