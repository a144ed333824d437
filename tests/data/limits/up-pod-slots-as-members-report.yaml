# The template says 110 pods, and the member, which is full, has slots for 2.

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
  labels: {plimsoll/node-group: main}
status:
  capacity: {cpu: 4, memory: 16Gi, pods: 2}
---
apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  nodeName: n1
  containers:
  - name: main
    resources:
      requests: {cpu: 10m}
---
apiVersion: v1
kind: Pod
metadata: {name: b}
spec:
  nodeName: n1
  containers:
  - name: main
    resources:
      requests: {cpu: 10m}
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
          requests: {cpu: 10m}
