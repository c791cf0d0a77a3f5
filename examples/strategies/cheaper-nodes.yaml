# Moves the pods that tolerate the taint of the pool named preemptible back to it.
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: cheaper-nodes
spec:
  profiles:
    - name: main
      pluginConfig:
        - name: MoveToCheaperNodes
          args:
            cheaperNodes: pool=preemptible
      plugins:
        balance:
          enabled: [MoveToCheaperNodes]
