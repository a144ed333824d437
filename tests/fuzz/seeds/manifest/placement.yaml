kind: DaemonSet
metadata: {name: a}
spec:
  template:
    spec:
      topologySpreadConstraints: [{topologyKey: a, maxSkew: 2, labelSelector: {}, matchLabelKeys: [a]}]
      affinity:
        podAffinity:
          &r requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, namespaces: [a]}]
        nodeAffinity:
          *r : {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Gt, values: [1]}]}]}
