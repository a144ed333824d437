# Zone b has addresses for two nodes. The group spans zones a and b, and five pods each need a node.
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata: {name: zone-b}
spec:
  selector:
    matchLabels: {topology.kubernetes.io/zone: b}
  limits:
    hard:
      resources: {nodes: 2}
---
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: general}
spec:
  maxSize: 10
  template:
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
  variants:
  - {metadata: {labels: {topology.kubernetes.io/zone: a}}}
  - {metadata: {labels: {topology.kubernetes.io/zone: b}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 5
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - {name: web, image: web, resources: {requests: {cpu: 3}}}
