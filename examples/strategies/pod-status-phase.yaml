# Recreates pods of Deployments that keep crashing.
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: pod-status-phase
spec:
  profiles:
    - name: main
      pluginConfig:
        - name: PodStatusPhase
          args:
            containerStatuses: [CrashLoopBackOff]
            maxRestarts: 20
            ownerKinds:
              include: [Deployment]
      plugins:
        deschedule:
          enabled: [PodStatusPhase]
