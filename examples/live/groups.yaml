# The simulated cloud of `scripts/demo --live`.
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: general}
spec:
  maxSize: 10
  template:
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
