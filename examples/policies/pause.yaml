apiVersion: autoscaling.plimsoll.dev/v1
kind: DisruptionPolicy
metadata: {name: everything}
spec:
  paused: true
