# Separates pods that required anti-affinity says must not run together.
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: inter-pod-anti-affinity
spec:
  profiles:
    - name: main
      pluginConfig:
        - name: RemovePodsViolatingInterPodAntiAffinity
          args:
            namespaces:
              exclude: [kube-system]
      plugins:
        deschedule:
          enabled: [RemovePodsViolatingInterPodAntiAffinity]
