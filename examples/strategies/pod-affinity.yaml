# Repairs preferred pod affinity and anti-affinity, outside kube-system.
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: pod-affinity
spec:
  profiles:
    - name: main
      pluginConfig:
        - name: RemovePodsViolatingPodAffinity
          args:
            podAffinityType: [preferredDuringSchedulingIgnoredDuringExecution]
            namespaces: {exclude: [kube-system]}
      plugins:
        deschedule:
          enabled: [RemovePodsViolatingPodAffinity]
