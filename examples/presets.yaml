apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata: {name: presets}
spec:
  presets: [EnforcePlacement, SpreadReplicas, BalanceLoad, CleanUp]
