# Restarts pods that ask for it by a label once they are a week old, at night.
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: pod-life-time
spec:
  windows:
    - {start: "22:00", end: "05:00"}
  timeZone: Europe/Berlin
  profiles:
    - name: main
      pluginConfig:
        - name: PodLifeTime
          args:
            maxPodLifeTimeSeconds: 604800
            labelSelector:
              matchLabels: {restart: weekly}
      plugins:
        deschedule:
          enabled: [PodLifeTime]
