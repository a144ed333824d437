# The pods that are running.
apiVersion: v1
kind: Pod
metadata:
  name: web-4kq7x
  namespace: shop
  labels: {app: web}
spec:
  nodeName: general-1
  containers:
  - {name: web, image: web, resources: {requests: {cpu: 1200m, memory: 2Gi}}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-8zt2m
  namespace: shop
  labels: {app: web}
spec:
  nodeName: general-1
  containers:
  - {name: web, image: web, resources: {requests: {cpu: 1200m, memory: 2Gi}}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-c5vwd
  namespace: shop
  labels: {app: web}
spec:
  nodeName: general-1
  containers:
  - {name: web, image: web, resources: {requests: {cpu: 1200m, memory: 2Gi}}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-hn6rb
  namespace: shop
  labels: {app: web}
spec:
  nodeName: general-2
  containers:
  - {name: web, image: web, resources: {requests: {cpu: 1200m, memory: 2Gi}}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-x9p4s
  namespace: shop
  labels: {app: web}
spec:
  nodeName: general-2
  containers:
  - {name: web, image: web, resources: {requests: {cpu: 1200m, memory: 2Gi}}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: inference-t7g2k
  namespace: ml
  labels: {app: inference}
spec:
  nodeName: gpu-1
  tolerations:
  - {key: nvidia.com/gpu, operator: Exists}
  containers:
  - {name: inference, image: inference, resources: {limits: {cpu: 2, memory: 8Gi, nvidia.com/gpu: 1}}}
status: {phase: Running}
