# Each workload stands for the pending pods that it is short of.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 14
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - {name: web, image: web, resources: {requests: {cpu: 1200m, memory: 2Gi}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache, namespace: shop}
spec:
  replicas: 2
  selector:
    matchLabels: {app: cache}
  template:
    metadata:
      labels: {app: cache}
    spec:
      containers:
      - {name: cache, image: cache, resources: {requests: {cpu: 2, memory: 24Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: inference, namespace: ml}
spec:
  replicas: 4
  selector:
    matchLabels: {app: inference}
  template:
    metadata:
      labels: {app: inference}
    spec:
      tolerations:
      - {key: nvidia.com/gpu, operator: Exists}
      containers:
      - {name: inference, image: inference, resources: {limits: {cpu: 2, memory: 8Gi, nvidia.com/gpu: 1}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: log-agent, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: log-agent}
  template:
    metadata:
      labels: {app: log-agent}
    spec:
      tolerations:
      - {operator: Exists}
      containers:
      - {name: log-agent, image: log-agent, resources: {requests: {cpu: 100m, memory: 128Mi}}}
