# A DaemonSet asks for 100m, and its pod in another group runs with 1500m. So will its pod on a node of the empty
# group, which then holds two pods of 1 cpu and not three.

apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: empty}
spec:
  maxSize: 20
  template:
    metadata:
      labels: {pool: empty}
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: other}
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
  labels: {plimsoll/node-group: other}
status:
  capacity: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: logs}
spec:
  selector:
    matchLabels: {app: logs}
  template:
    metadata:
      labels: {app: logs}
    spec:
      containers:
      - name: main
        resources:
          requests: {cpu: 100m}
---
apiVersion: v1
kind: Pod
metadata:
  name: logs-1
  ownerReferences:
  - {apiVersion: apps/v1, kind: DaemonSet, name: logs, uid: logs, controller: true}
spec:
  nodeName: n1
  containers:
  - name: main
    resources:
      requests: {cpu: 1500m}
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
          requests: {cpu: 1}
      nodeSelector: {pool: empty}
