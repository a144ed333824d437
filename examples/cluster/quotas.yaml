# Scale-ups stop at a soft limit. Nothing passes a hard one.
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata: {name: cluster}
spec:
  limits:
    soft:
      resources: {cpu: 48, memory: 256Gi}
    hard:
      resources: {cpu: 64, nodes: 16}
---
# This one binds: ml/inference wants four GPUs.
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata: {name: gpus}
spec:
  selector:
    matchLabels: {pool: gpu}
  limits:
    hard:
      resources: {nvidia.com/gpu: 2}
