# A cheap spot group, and a quota that keeps the cluster from relying on it.
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata: {name: spot}
spec:
  selector:
    matchLabels: {capacity-type: spot}
  limits:
    soft:
      resources: {cpu: 4}
---
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: spot}
spec:
  maxSize: 20
  pricePerHour: 0.06
  template:
    metadata:
      labels: {capacity-type: spot}
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 58}
      allocatable: {cpu: 3920m, memory: 14Gi, pods: 58}
