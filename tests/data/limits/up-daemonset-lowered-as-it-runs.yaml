# A DaemonSet asks for 1500m, but its pod is admitted with 100m. A pod of 3 cpu fits beside that.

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
      requests: {cpu: 3}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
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
