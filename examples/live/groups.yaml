# The simulated cloud of `scripts/demo --live`: one group, which spans two zones.
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: general}
spec:
  maxSize: 10
  template:
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
  variants:
  - {metadata: {labels: {topology.kubernetes.io/zone: a}}}
  - {metadata: {labels: {topology.kubernetes.io/zone: b}}}
