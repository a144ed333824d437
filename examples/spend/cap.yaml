apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata: {name: spend}
spec:
  limits:
    soft: {pricePerHour: "1.00"}
    hard: {pricePerHour: "1.25"}
