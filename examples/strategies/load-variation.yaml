# Moves pods off nodes whose cpu load is high or erratic, as Prometheus measures it.
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: load-variation
spec:
  metricsProviders:
    - source: Prometheus
      window: 15m
      prometheus:
        url: http://prometheus.monitoring.svc:9090
  profiles:
    - name: main
      pluginConfig:
        - name: LoadVariationRiskBalancing
          args:
            riskThreshold: 75
            metricsUtilization:
              source: Prometheus
              prometheus:
                query: 1 - avg by (instance) (rate(node_cpu_seconds_total{mode="idle"}[1m]))
      plugins:
        balance:
          enabled: [LoadVariationRiskBalancing]
