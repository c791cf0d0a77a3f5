# Spreads replicas that have piled up on one node, as they do after a node outage.
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: remove-duplicates
spec:
  profiles:
    - name: main
      pluginConfig:
        - name: RemoveDuplicates
          args:
            namespaces:
              exclude: [kube-system]
            excludeOwnerKinds: [StatefulSet]
      plugins:
        balance:
          enabled: [RemoveDuplicates]
