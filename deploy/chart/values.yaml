image:
  repository: plimsoll
  tag: ""  # The chart's appVersion, if empty.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads, and the rest stand by.
replicas: 2

# externalgrpc, for a plugin, or clusterapi.
cloudProvider: externalgrpc

# For externalgrpc: the cloud-config file. `address` is the plugin's HOST:PORT. For a sidecar it is
# 127.0.0.1:8086 if empty, and may be another loopback address or unix:///run/plugin/NAME.
cloudConfig:
  address: ""
# A Secret with tls.crt, tls.key and ca.crt, for mutual TLS with the plugin.
tlsSecret: ""

# A plugin that runs in each pod, as a sidecar. Its `image` turns it on.
plugin:
  image: ""  # With its tag or digest.
  imagePullPolicy: IfNotPresent
  # Its last argument is this flag with cloudConfig.address, so that it listens nowhere else. If the plugin
  # has no such flag, leave this empty and tell it yourself: the address is also in $(PLUGIN_ADDRESS).
  listenFlag: --address
  # These are a container's own fields.
  command: []
  args: []
  env: []
  envFrom: []
  volumeMounts: []
  resources:
    requests: {cpu: 50m, memory: 100Mi}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
  # Added to the pod's.
  volumes: []

# For clusterapi.
clusterAPI:
  # Each picks some groups, as in "clusterName=prod,namespace=default". None picks those of every cluster.
  autoDiscovery: []
  # Secrets with a kubeconfig under the key `value`. Each is needed only if the pod runs outside that cluster.
  managementKubeconfigSecret: ""
  workloadKubeconfigSecret: ""  # The Lease is then in that cluster's kube-system.
  # The API groups of the machine templates, which it may then read.
  infrastructureGroups: [infrastructure.cluster.x-k8s.io]

# By the name of one of the provider's groups, the spec of a NodeGroup that says what the provider cannot.
# A change is read without a restart.
#   nodeGroups:
#     general:
#       variants:
#       - metadata: {labels: {topology.kubernetes.io/zone: a}}
#       - metadata: {labels: {topology.kubernetes.io/zone: b}}
nodeGroups: {}

# The entries of a PriceList, or a spreadsheet's text: --set-file pricesCSV=prices.csv. A change is read without a restart.
#   prices:
#   - {matchLabels: {node.kubernetes.io/instance-type: m5.xlarge}, pricePerHour: 0.192}
prices: []
pricesCSV: ""

# Further flags, without their dashes. A list repeats its flag, and so do keys that differ after an underscore.
#   extraArgs:
#     expander: priority,least-waste
#     startup-taint: [a, b]
#     balancing-ignore-label_1: c
#     balancing-ignore-label_2: d
extraArgs: {}
# Plimsoll's own environment, as in a container. A sidecar's, such as its proxy, is plugin.env.
#   env: [{name: CAPI_SCALE_ZERO_DEFAULT_ARCH, value: arm64}]
env: []

# These set a flag and the role that goes with it.
leaseName: cluster-autoscaler
statusConfigMapName: cluster-autoscaler-status
dryRun: false  # The role then allows no write.
provisioningRequests: false  # Serve ProvisioningRequests, such as Kueue's.
capacityBuffers: false  # Keep the headroom that CapacityBuffers ask for, and write their status.

# For /metrics and /health-check.
port: 8085

rbac:
  create: true
serviceAccount:
  create: true
  name: ""  # The release's full name, if empty.
  annotations: {}  # A sidecar's cloud identity goes here.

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
