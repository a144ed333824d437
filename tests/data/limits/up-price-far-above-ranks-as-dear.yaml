# A price far above the others is doubted, but never ranks as ordinary.
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: ok}
spec:
  maxSize: 30
  pricePerHour: 0.2
  template:
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: h100}
spec:
  maxSize: 30
  pricePerHour: 98
  template:
    status:
      capacity: {cpu: 8, memory: 32Gi, pods: 110, amd.com/gpu: 0}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 4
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
