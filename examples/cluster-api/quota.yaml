apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata: {name: workers}
spec:
  selector:
    matchExpressions:
    - {key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}
  limits:
    hard:
      resources: {nodes: 4}
