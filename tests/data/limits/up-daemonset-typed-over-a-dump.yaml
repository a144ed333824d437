# A what-if raises a DaemonSet to 1500m, while its pod in the dump has 100m. New nodes get the new size.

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
          requests: {cpu: 1500m}
---
apiVersion: v1
kind: Pod
metadata:
  name: logs-1
  uid: '1'
  ownerReferences:
  - {apiVersion: apps/v1, kind: DaemonSet, name: logs, uid: logs, controller: true}
spec:
  nodeName: n1
  containers:
  - name: main
    resources:
      requests: {cpu: 100m}
---
apiVersion: v1
kind: Pod
metadata: {name: busy}
spec:
  nodeName: n1
  containers:
  - name: main
    resources:
      requests: {cpu: 3500m}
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
