# What Kueue creates for a job of four pods.
apiVersion: v1
kind: PodTemplate
metadata: {name: train, namespace: ml}
template:
  spec:
    containers:
    - {name: main, image: train, resources: {requests: {cpu: 8}, limits: {nvidia.com/gpu: 2}}}
---
apiVersion: autoscaling.x-k8s.io/v1
kind: ProvisioningRequest
metadata: {name: train, namespace: ml}
spec:
  provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
  podSets:
  - {podTemplateRef: {name: train}, count: 4}
