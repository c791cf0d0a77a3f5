# Removes failed pods that are over a day old, except those of CronJobs.
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: failed-pods
spec:
  schedule: "0 * * * *"
  profiles:
    - name: main
      pluginConfig:
        - name: RemoveFailedPods
          args:
            minPodLifetimeSeconds: 86400
            excludeOwnerKinds: [CronJob]
      plugins:
        deschedule:
          enabled: [RemoveFailedPods]
