# Only the arm64 variant suits the pod.
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: g}
spec:
  maxSize: 30
  variants:
  - metadata:
      labels: {kubernetes.io/arch: amd64}
  - metadata:
      labels: {kubernetes.io/arch: arm64}
  template:
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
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
      - name: c
        image: x
        resources:
          requests: {cpu: 3}
      nodeSelector: {kubernetes.io/arch: arm64}
