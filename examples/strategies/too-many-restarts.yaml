# Recreates pods whose containers have restarted 100 times.
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: too-many-restarts
spec:
  profiles:
    - name: main
      pluginConfig:
        - name: RemovePodsHavingTooManyRestarts
          args:
            podRestartThreshold: 100
            includingInitContainers: true
      plugins:
        deschedule:
          enabled: [RemovePodsHavingTooManyRestarts]
