# The cores are all in use, and the roll to a smaller type goes through.
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: g}
spec:
  maxSize: 30
  template:
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: a
  creationTimestamp: '2026-01-01T00:00:00Z'
  labels: {plimsoll/node-group: g, kubernetes.io/hostname: a, node.kubernetes.io/instance-type: l}
status:
  capacity: {cpu: 16, memory: 64Gi, pods: 110}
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
