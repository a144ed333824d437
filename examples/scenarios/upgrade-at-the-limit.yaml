# Six nodes run an old image, and the quota allows six. Its soft limit lets a replacement overlap
# with the node that it replaces, so the upgrade finishes; its hard limit allows one spare node.
#
#   plimsoll simulate -f examples/scenarios/upgrade-at-the-limit.yaml --roll-nodes=image=old
#
# With the hard limit at 6 too, nothing is rolled unless you add --terminate-before-launch.
apiVersion: plimsoll/v1
kind: Scenario
metadata: {name: upgrade-at-the-limit}
spec:
  duration: 1h
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata: {name: licences}
spec:
  limits:
    soft:
      resources: {nodes: 6}
    hard:
      resources: {nodes: 7}
---
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: general}
spec:
  maxSize: 10
  pricePerHour: 0.192
  template:
    metadata:
      labels: {image: new}
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 58}
---
apiVersion: v1
kind: NodeList
items:
- metadata:
    name: general-1
    labels: &labels {plimsoll/node-group: general, image: old}
  status: &status
    capacity: {cpu: 4, memory: 16Gi, pods: 58}
- {metadata: {name: general-2, labels: *labels}, status: *status}
- {metadata: {name: general-3, labels: *labels}, status: *status}
- {metadata: {name: general-4, labels: *labels}, status: *status}
- {metadata: {name: general-5, labels: *labels}, status: *status}
- {metadata: {name: general-6, labels: *labels}, status: *status}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 18
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - {name: web, image: web, resources: {requests: {cpu: 1200m, memory: 3Gi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec:
  maxUnavailable: 3
  selector:
    matchLabels: {app: web}
