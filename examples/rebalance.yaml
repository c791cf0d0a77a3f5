# Moves pods from nodes above 50% cpu requests while some node is at or under 20%, and spreads
# replicas that have piled up on one node.
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: rebalance
spec:
  interval: 5m
  profiles:
    - name: balance
      pluginConfig:
        - name: RemoveDuplicates
        - name: LowNodeUtilization
          args:
            thresholds: {cpu: 20}
            targetThresholds: {cpu: 50}
      plugins:
        balance:
          enabled: [RemoveDuplicates, LowNodeUtilization]
