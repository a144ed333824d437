# One member is labelled team=a and one team=b, so a new node may be either. Team a has room for one more.

apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: main}
spec:
  maxSize: 20
  template:
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {plimsoll/node-group: main, team: a}
status:
  capacity: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: n2
  labels: {plimsoll/node-group: main, team: b}
status:
  capacity: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: v1
kind: Pod
metadata: {name: busy-1}
spec:
  nodeName: n1
  containers:
  - name: main
    resources:
      requests: {cpu: 3}
---
apiVersion: v1
kind: Pod
metadata: {name: busy-2}
spec:
  nodeName: n2
  containers:
  - name: main
    resources:
      requests: {cpu: 3}
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata: {name: q}
spec:
  selector:
    matchLabels: {team: a}
  limits:
    hard:
      resources: {nodes: 2}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 6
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
