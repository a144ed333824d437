apiVersion: v1
kind: Node
metadata:
  name: general-1
  labels: {pool: general, kubernetes.io/hostname: general-1}
spec:
  providerID: example://general-1
status:
  capacity: {cpu: 4, memory: 16Gi, pods: 58}
  allocatable: {cpu: 3920m, memory: 14Gi, pods: 58}
---
apiVersion: v1
kind: Node
metadata:
  name: general-2
  labels: {pool: general, kubernetes.io/hostname: general-2}
spec:
  providerID: example://general-2
status:
  capacity: {cpu: 4, memory: 16Gi, pods: 58}
  allocatable: {cpu: 3920m, memory: 14Gi, pods: 58}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels: {pool: gpu, kubernetes.io/hostname: gpu-1}
spec:
  providerID: example://gpu-1
  taints:
  - {key: nvidia.com/gpu, effect: NoSchedule}
status:
  capacity: {cpu: 4, memory: 16Gi, pods: 29, nvidia.com/gpu: 1}
  allocatable: {cpu: 3920m, memory: 14Gi, pods: 29, nvidia.com/gpu: 1}
