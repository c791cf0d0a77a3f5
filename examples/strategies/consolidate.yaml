# Empties the dearest nodes, and keeps two cores free in each zone. It does best with directing.
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: consolidate
spec:
  profiles:
    - name: main
      pluginConfig:
        - name: Consolidate
          args:
            maxUtilization: {cpu: 85, memory: 85}
            spareCapacity: {cpu: 2}
            prices:
              table: {m6i.2xlarge: 0.384, r6i.2xlarge: 0.504}
      plugins:
        balance:
          enabled: [Consolidate]
