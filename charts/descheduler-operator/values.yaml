# No image is published. Build the Dockerfile, push it, and name it here.
image:
  repository: descheduler-operator
  tag: "" # the chart's appVersion if empty; may end in @sha256:...
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One replica leads. The others keep a warm cache and take over.
replicas: 2

# DeschedulerPolicy specs, by name. For example:
#   rebalance:
#     interval: 10m
#     profiles: [...]
policies: {}

# Each of these grants the rights that its feature needs, and is off until asked for.
allow:
  metricsServer: false # read metrics.k8s.io
  secrets: false # read Secrets in the release's namespace, for Prometheus credentials
  steering: false # patch nodes, to taint those being relieved
  replaceFirst: false # patch pods, to start a replacement before an eviction
  directing: false # hold a replacement at admission and nominate its node
  dryRunCreation: false # ask the API server, by a dry run, whether it would admit a replacement
# Other namespaces whose Secrets a policy may name.
secretNamespaces: []
# URLs that may be sent the operator's own ServiceAccount token.
tokenUrls: []

# The most evictions whose replacements may be awaited at once. With 0 it grows with the cluster.
maxInFlight: 0
# How long the records of finished runs are kept, such as 72h. The operator's default if empty.
historyRetention: ""

# The CRDs and their admission policy. They upgrade with the chart and stay when it is uninstalled.
crds:
  install: true

logging:
  format: text # or json
  verbosity: 0

# The port of /metrics, /healthz and /readyz.
port: 10258

# These three need the Prometheus Operator, or Grafana's dashboard sidecar.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

# docs/performance.md has the memory that each size of cluster needs.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 1Gi

podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
