# Moves running pods so that those which have been Pending for five minutes fit.
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: make-room
spec:
  profiles:
    - name: main
      pluginConfig:
        - name: MakeRoomForPendingPods
          args:
            waitFor: 5m
      plugins:
        balance:
          enabled: [MakeRoomForPendingPods]
