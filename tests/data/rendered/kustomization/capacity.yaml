apiVersion: plimsoll/v1
kind: NodeGroup
metadata:
  name: general
spec:
  maxSize: 1000000
  template:
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata:
  name: all
spec:
  limits:
    resources:
      cpu: 8
