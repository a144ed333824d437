# The estimate for a equals the price of ok.
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: a}
spec:
  maxSize: 30
  template:
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
---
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
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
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
