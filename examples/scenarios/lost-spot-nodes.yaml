# The cloud takes spot nodes back twice. The first time new ones are to be had. The second time
# there are none, so on-demand nodes stand in, as far as their quota allows, and the other pods
# wait. All along the cloud's API is unreliable and the autoscaler crashes, yet the hard limit holds.
#
#   plimsoll simulate -f examples/scenarios/lost-spot-nodes.yaml --seed 1 --report spot.html
apiVersion: plimsoll/v1
kind: Scenario
metadata: {name: lost-spot-nodes}
spec:
  duration: 6h
  faults: {failedCall: 0.02, lostAnswer: 0.1, lateEffect: 0.1, restart: 0.005, until: 4h}
  events:
  - {at: 1h, loseNodes: {nodeGroup: spot, count: 2}}
  - {at: 2h, stockOut: {nodeGroup: spot, for: 90m}}
  - {at: 2h, loseNodes: {nodeGroup: spot, count: 5}}
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata: {name: on-demand}
spec:
  selector:
    matchLabels: {capacity: on-demand}
  limits:
    hard:
      resources: {nodes: 3}
---
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: spot}
spec:
  maxSize: 12
  pricePerHour: 0.13
  template:
    metadata:
      labels: {capacity: spot}
    status:
      capacity: {cpu: 8, memory: 32Gi, pods: 58}
---
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: on-demand}
spec:
  maxSize: 12
  pricePerHour: 0.384
  template:
    metadata:
      labels: {capacity: on-demand}
    status:
      capacity: {cpu: 8, memory: 32Gi, pods: 58}
---
apiVersion: v1
kind: NodeList
items:
- metadata:
    name: spot-1
    labels: &labels {plimsoll/node-group: spot, capacity: spot}
  status: &status
    capacity: {cpu: 8, memory: 32Gi, pods: 58}
- {metadata: {name: spot-2, labels: *labels}, status: *status}
- {metadata: {name: spot-3, labels: *labels}, status: *status}
- {metadata: {name: spot-4, labels: *labels}, status: *status}
- {metadata: {name: spot-5, labels: *labels}, status: *status}
- {metadata: {name: spot-6, labels: *labels}, status: *status}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: encoder, namespace: video}
spec:
  replicas: 24
  selector:
    matchLabels: {app: encoder}
  template:
    metadata:
      labels: {app: encoder}
    spec:
      containers:
      - {name: encoder, image: encoder, resources: {requests: {cpu: 1800m, memory: 6Gi}}}
