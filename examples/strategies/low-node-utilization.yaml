# Relieves nodes that are more than 10 points above the mean, while one is 10 points below it.
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: low-node-utilization
spec:
  profiles:
    - name: main
      pluginConfig:
        - name: LowNodeUtilization
          args:
            useDeviationThresholds: true
            thresholds: {cpu: 10, memory: 10}
            targetThresholds: {cpu: 10, memory: 10}
            evictionLimits: {node: 5}
      plugins:
        balance:
          enabled: [LowNodeUtilization]
