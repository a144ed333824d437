# Two groups with no price of their own, and more pods than the cheap one can take.
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: general}
spec:
  maxSize: 20
  template:
    metadata:
      labels: {pool: general}
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 58}
---
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: spot}
spec:
  maxSize: 3
  template:
    metadata:
      labels: {pool: spot}
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 58}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: render, namespace: media}
spec:
  replicas: 10
  selector:
    matchLabels: {app: render}
  template:
    metadata:
      labels: {app: render}
    spec:
      containers:
      - {name: render, image: render, resources: {requests: {cpu: 3}}}
