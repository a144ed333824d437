# Laid over examples/cluster, this makes its group general span two zones.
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
  variants:
  - {metadata: {labels: {topology.kubernetes.io/zone: a}}}
  - {metadata: {labels: {topology.kubernetes.io/zone: b}}}
