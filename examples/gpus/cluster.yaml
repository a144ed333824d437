# An empty pool of four-GPU nodes, and six pods that claim two GPUs each.
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: gpu}
spec:
  maxSize: 20
  pricePerHour: 5.67
  template:
    status: {capacity: {cpu: 48, memory: 192Gi, pods: 110}}
  resourceSlices:
  - driver: gpu.nvidia.com
    devices:
    - {name: gpu-0, attributes: &gpu {type: {string: gpu}}}
    - {name: gpu-1, attributes: *gpu}
    - {name: gpu-2, attributes: *gpu}
    - {name: gpu-3, attributes: *gpu}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.nvidia.com}
spec:
  extendedResourceName: nvidia.com/gpu
  selectors:
  - cel: {expression: "device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'"}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: two-gpus, namespace: ml}
spec:
  spec:
    devices:
      requests:
      - {name: gpus, exactly: {deviceClassName: gpu.nvidia.com, count: 2}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve, namespace: ml}
spec:
  replicas: 6
  selector: {matchLabels: {app: serve}}
  template:
    metadata: {labels: {app: serve}}
    spec:
      resourceClaims: [{name: gpus, resourceClaimTemplateName: two-gpus}]
      containers:
      - {name: main, image: serve, resources: {requests: {cpu: 8}, claims: [{name: gpus}]}}
