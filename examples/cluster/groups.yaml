# The node groups of a small shop's cluster. A plugin would normally supply these.
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: general}
spec:
  minSize: 1
  maxSize: 20
  pricePerHour: 0.192
  nodeSelector:
    matchLabels: {pool: general}
  template:
    metadata:
      labels: {pool: general}
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 58}
      allocatable: {cpu: 3920m, memory: 14Gi, pods: 58}
---
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: highmem}
spec:
  maxSize: 6
  pricePerHour: 0.504
  nodeSelector:
    matchLabels: {pool: highmem}
  template:
    metadata:
      labels: {pool: highmem}
    status:
      capacity: {cpu: 8, memory: 64Gi, pods: 58}
      allocatable: {cpu: 7910m, memory: 60Gi, pods: 58}
---
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: gpu}
spec:
  maxSize: 8
  pricePerHour: 0.526
  nodeSelector:
    matchLabels: {pool: gpu}
  template:
    metadata:
      labels: {pool: gpu}
    spec:
      taints:
      - {key: nvidia.com/gpu, effect: NoSchedule}
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 29, nvidia.com/gpu: 1}
      allocatable: {cpu: 3920m, memory: 14Gi, pods: 29, nvidia.com/gpu: 1}
