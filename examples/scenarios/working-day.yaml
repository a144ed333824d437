# A shop's day, from midnight to midnight. Nodes follow the load up and down. At the lunchtime peak
# the soft limit on cpu holds some pods back; the same day without it shows what the limit saves.
#
#   plimsoll simulate -f examples/scenarios/working-day.yaml --report day.html
#   plimsoll simulate -f examples/scenarios/working-day.yaml --capacity-quotas-enabled=false
apiVersion: plimsoll/v1
kind: Scenario
metadata: {name: working-day}
spec:
  duration: 24h
  events:
  - {at: 2h, scale: {workload: data/reports, replicas: 6}}   # The nightly reports.
  - {at: 4h30m, scale: {workload: data/reports, replicas: 0}}
  - {at: 7h, scale: {workload: shop/web, replicas: 20}}
  - {at: 8h, scale: {workload: shop/web, replicas: 32}}
  - {at: 9h30m, scale: {workload: shop/web, replicas: 48}}
  - {at: 12h, scale: {workload: shop/web, replicas: 72}}     # Lunchtime.
  - {at: 13h30m, scale: {workload: shop/web, replicas: 44}}
  - {at: 17h, scale: {workload: shop/web, replicas: 28}}
  - {at: 18h, scale: {workload: data/reports, replicas: 2}}
  - {at: 19h30m, scale: {workload: data/reports, replicas: 0}}
  - {at: 20h, scale: {workload: shop/web, replicas: 16}}
  - {at: 22h, scale: {workload: shop/web, replicas: 8}}
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata: {name: cluster}
spec:
  limits:
    soft:
      resources: {cpu: 64}
    hard:
      resources: {cpu: 80}
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata: {name: highmem}
spec:
  selector:
    matchLabels: {pool: highmem}
  limits:
    hard:
      resources: {memory: 256Gi}
---
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: general}
spec:
  minSize: 2
  maxSize: 30
  pricePerHour: 0.192
  template:
    metadata:
      labels: {pool: general}
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 58}
---
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: highmem}
spec:
  maxSize: 6
  pricePerHour: 0.504
  template:
    metadata:
      labels: {pool: highmem}
    status:
      capacity: {cpu: 8, memory: 64Gi, pods: 58}
---
apiVersion: v1
kind: NodeList
items:
- metadata:
    name: general-1
    labels: &labels {plimsoll/node-group: general, pool: general}
  status: &status
    capacity: {cpu: 4, memory: 16Gi, pods: 58}
- {metadata: {name: general-2, labels: *labels}, status: *status}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 8
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - {name: web, image: web, resources: {requests: {cpu: 900m, memory: 2Gi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec:
  maxUnavailable: 25%
  selector:
    matchLabels: {app: web}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reports, namespace: data}
spec:
  replicas: 0
  selector:
    matchLabels: {app: reports}
  template:
    metadata:
      labels: {app: reports}
    spec:
      containers:
      - {name: reports, image: reports, resources: {requests: {cpu: 3, memory: 28Gi}}}
