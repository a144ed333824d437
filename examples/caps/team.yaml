# The ml team runs on the nodes with the label pool=gpu.
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata: {name: team-ml}
spec:
  selector:
    matchLabels: {pool: gpu}
  limits:
    soft:
      resources: {cpu: 4}
    hard:
      resources: {cpu: 8}
