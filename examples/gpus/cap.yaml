apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata: {name: dra-gpus}
spec:
  limits:
    hard:
      draDevices: {gpu.nvidia.com: 10}
