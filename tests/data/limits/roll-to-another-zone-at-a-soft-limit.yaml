# Zone b is full, and the roll out of it goes through.
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: g}
spec:
  maxSize: 30
  template:
    metadata:
      labels: {topology.kubernetes.io/zone: a}
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: a
  creationTimestamp: '2026-01-01T00:00:00Z'
  labels: {plimsoll/node-group: g, kubernetes.io/hostname: a, topology.kubernetes.io/zone: a}
status:
  capacity: {cpu: 4, memory: 16Gi, pods: 110}
  conditions:
  - {type: Ready, status: 'True', lastTransitionTime: '2026-01-01T00:00:00Z'}
---
apiVersion: v1
kind: Pod
metadata:
  name: on-a
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: ra, uid: a, controller: true}
spec:
  nodeName: a
  containers:
  - name: c
    image: x
    resources:
      requests: {cpu: 3}
---
apiVersion: v1
kind: Node
metadata:
  name: b
  creationTimestamp: '2026-01-01T00:00:00Z'
  labels: {plimsoll/node-group: g, kubernetes.io/hostname: b, topology.kubernetes.io/zone: b}
status:
  capacity: {cpu: 4, memory: 16Gi, pods: 110}
  conditions:
  - {type: Ready, status: 'True', lastTransitionTime: '2026-01-01T00:00:00Z'}
---
apiVersion: v1
kind: Pod
metadata:
  name: on-b
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: rb, uid: b, controller: true}
spec:
  nodeName: b
  containers:
  - name: c
    image: x
    resources:
      requests: {cpu: 3}
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata: {name: q}
spec:
  limits:
    soft:
      resources: {nodes: 1}
  selector:
    matchLabels: {topology.kubernetes.io/zone: b}
