# The cheapest group runs out of machines just before a rush. Its scale-up fails, it is backed off,
# and the dearer group takes the pods. With --replace-nodes they move back once there is stock.
#
#   plimsoll simulate -f examples/scenarios/stock-out.yaml
#   plimsoll simulate -f examples/scenarios/stock-out.yaml --replace-nodes
apiVersion: plimsoll/v1
kind: Scenario
metadata: {name: stock-out}
spec:
  duration: 4h
  events:
  - {at: 20m, stockOut: {nodeGroup: current, for: 1h}}
  - {at: 30m, scale: {workload: shop/web, replicas: 32}}
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata: {name: cluster}
spec:
  limits:
    hard:
      resources: {nodes: 10}
---
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: current}
spec:
  maxSize: 10
  pricePerHour: 0.154
  template:
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 58}
---
# An older machine type of the same size.
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: previous}
spec:
  maxSize: 10
  pricePerHour: 0.2
  template:
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 58}
---
apiVersion: v1
kind: NodeList
items:
- metadata:
    name: current-1
    labels: &labels {plimsoll/node-group: current}
  status: &status
    capacity: {cpu: 4, memory: 16Gi, pods: 58}
- {metadata: {name: current-2, labels: *labels}, status: *status}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 8
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - {name: web, image: web, resources: {requests: {cpu: 900m, memory: 2Gi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec:
  maxUnavailable: 25%
  selector:
    matchLabels: {app: web}
