kind: StatefulSet
metadata: &m {name: a}
spec:
  replicas: 3
  template: {metadata: {labels: {a: b}}, spec: {runtimeClassName: a, containers: [{}]}}
  volumeClaimTemplates: [{metadata: *m, spec: {accessModes: [ReadWriteOncePod]}}]
---
{kind: LimitRange, metadata: {name: a}, spec: {limits: [{type: Container, max: {cpu: 1}}]}}
---
{kind: RuntimeClass, metadata: {name: a}, overhead: {podFixed: {cpu: 1}}}
---
{kind: PriorityClass, metadata: {name: a}, value: 1, globalDefault: yes}
---
{kind: PodDisruptionBudget, metadata: {name: a}, spec: {minAvailable: 50%}}
