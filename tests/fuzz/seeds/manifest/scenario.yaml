apiVersion: plimsoll/v1
kind: Scenario
metadata: {name: a}
spec:
  duration: 24h
  faults: {restart: 0.1, until: 1h}
  events:
  - {at: 2m, scale: {workload: a/b, replicas: 2}}
  - {at: 1m, stockOut: {nodeGroup: a, for: 5m}}
  - {at: 3m, loseNodes: {nodeGroup: a, count: 1}}
  - {at: 0, apply: [{kind: Job, metadata: {name: a}, spec: {completions: 2}}]}
