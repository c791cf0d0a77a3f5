# Empties quiet nodes, so that an autoscaler can remove them. The scheduler must pack too.
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: high-node-utilization
spec:
  scheduler:
    scoring: MostAllocated
  profiles:
    - name: main
      pluginConfig:
        - name: HighNodeUtilization
          args:
            thresholds: {cpu: 25, memory: 25}
      plugins:
        balance:
          enabled: [HighNodeUtilization]
