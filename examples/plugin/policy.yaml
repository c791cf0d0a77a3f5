apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: retirement
spec:
  profiles:
    - name: main
      pluginConfig:
        - name: EmptyRetiredNodes
          args: {retired: pool=old}
        - name: ProtectImages
          args: {prefixes: [postgres]}
      plugins:
        deschedule:
          enabled: [EmptyRetiredNodes]
        filter:
          enabled: [ProtectImages]
