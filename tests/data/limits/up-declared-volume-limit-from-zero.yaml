# An empty group declares that its nodes attach two disks, so six pods with one each need three.

apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: main}
spec:
  maxSize: 20
  template:
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
  volumeLimits: {disk.example.com: 2}
  resourceSlices: []
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: disk.example.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 6
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      containers:
      - name: main
        resources:
          requests: {cpu: 100m}
  podManagementPolicy: Parallel
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {storageClassName: fast}
