# Moves pods whose node has lost a label they need, and brings pods back to nodes they prefer.
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: node-affinity
spec:
  profiles:
    - name: main
      pluginConfig:
        - name: RemovePodsViolatingNodeAffinity
          args:
            nodeAffinityType:
              - requiredDuringSchedulingIgnoredDuringExecution
              - preferredDuringSchedulingIgnoredDuringExecution
      plugins:
        deschedule:
          enabled: [RemovePodsViolatingNodeAffinity]
