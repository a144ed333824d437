# A member of 16 cpu is left from before, but the variants say that only 4 or 8 can come. The 32 cpu under the hard
# limit are room for four of the larger.

apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: main}
spec:
  maxSize: 20
  template:
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
  variants:
  - {}
  - status:
      capacity: {cpu: 8}
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {plimsoll/node-group: main}
status:
  capacity: {cpu: 16, memory: 64Gi, pods: 110}
---
apiVersion: v1
kind: Pod
metadata: {name: busy}
spec:
  nodeName: n1
  containers:
  - name: main
    resources:
      requests: {cpu: 15}
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata: {name: q}
spec:
  limits:
    hard:
      resources: {cpu: 48}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 12
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: main
        resources:
          requests: {cpu: 3}
