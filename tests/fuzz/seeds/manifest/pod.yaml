kind: Pod
metadata: {name: a, labels: {a: b}, ownerReferences: [{kind: DaemonSet, name: a}]}
spec:
  nodeName: a
  resources: {limits: {cpu: 2}}
  initContainers: [{name: a, restartPolicy: Always, ports: [{hostPort: 80, protocol: UDP}]}]
  tolerations: [{operator: Exists}]
  volumes: [{name: a, ephemeral: {}}, {name: b, rbd: {image: a}}]
status: {phase: Running, initContainerStatuses: [{name: a, resources: {requests: {cpu: 1}}}]}
