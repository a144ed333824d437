image:
  repository: plimsoll
  tag: ""  # The chart's appVersion, if empty.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads, and the rest stand by.
replicas: 2

# The cloud-config file. `address`, the plugin's HOST:PORT, is required.
cloudConfig:
  address: ""
# A Secret with tls.crt, tls.key and ca.crt, for mutual TLS with the plugin.
tlsSecret: ""

# By the name of one of the plugin's groups, the spec of a NodeGroup that says what the plugin cannot.
# A change is read without a restart.
#   nodeGroups:
#     general:
#       variants:
#       - metadata: {labels: {topology.kubernetes.io/zone: a}}
#       - metadata: {labels: {topology.kubernetes.io/zone: b}}
nodeGroups: {}

# Further flags, without their dashes. A list repeats its flag.
#   extraArgs: {expander: "priority,least-waste", startup-taint: [a, b]}
extraArgs: {}

# These set a flag and the role that goes with it.
leaseName: cluster-autoscaler
statusConfigMapName: cluster-autoscaler-status
dryRun: false  # The role then allows no write.

# For /metrics and /health-check.
port: 8085

rbac:
  create: true
serviceAccount:
  create: true
  name: ""  # The release's full name, if empty.
  annotations: {}

# These two need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

resources:
  requests: {cpu: 100m, memory: 300Mi}
priorityClassName: system-cluster-critical
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}  # If empty, replicas prefer different nodes.
