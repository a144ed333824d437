apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: general}
spec:
  maxSize: 20
  pricePerHour: 0.192
  template:
    status: {capacity: {cpu: 4, memory: 16Gi, pods: 58}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 8
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: main, image: web, resources: {requests: {cpu: 2}}}
