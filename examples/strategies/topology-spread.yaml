# Restores hard and soft spread constraints, for instance after a zone comes back.
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: topology-spread
spec:
  profiles:
    - name: main
      pluginConfig:
        - name: RemovePodsViolatingTopologySpreadConstraint
          args:
            constraints: [DoNotSchedule, ScheduleAnyway]
      plugins:
        balance:
          enabled: [RemovePodsViolatingTopologySpreadConstraint]
