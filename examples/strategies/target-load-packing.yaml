# Cools nodes whose cpu load, as metrics-server measures it, has stayed above 60%.
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: target-load-packing
spec:
  profiles:
    - name: main
      pluginConfig:
        - name: TargetLoadPacking
          args:
            targetUtilization: 60
            lowUtilization: 40
      plugins:
        balance:
          enabled: [TargetLoadPacking]
