apiVersion: v1
kind: Node
metadata:
  name: a # first
  creationTimestamp: 2026-01-02T03:04:05Z
  labels: &l {spot: true, build: 007}
  annotations: {<<: [*l, {a: ~}], note: "a\tb"}
spec: {taints: [{key: a, effect: NoSchedule}]}
status: {capacity: {cpu: 4, memory: 16Gi}, conditions: [{type: Ready, status: "True"}]}
