# The same plan as with the variants the other way round.
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: g}
spec:
  maxSize: 30
  variants:
  - metadata:
      labels: {karpenter.sh/capacity-type: on-demand}
  - metadata:
      labels: {karpenter.sh/capacity-type: spot}
  template:
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata: {name: q}
spec:
  limits:
    soft:
      resources: {nodes: 2}
  selector:
    matchLabels: {karpenter.sh/capacity-type: on-demand}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 10
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: c
        image: x
        resources:
          requests: {cpu: 3}
