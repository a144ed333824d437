- {kind: PersistentVolume, metadata: &m {name: a}, spec: {cinder: {volumeID: a}, claimRef: *m}}
- {kind: StorageClass, metadata: *m, allowedTopologies: [{matchLabelExpressions: [{key: a}]}]}
- {kind: CSINode, metadata: *m, spec: {drivers: [{name: a, allocatable: {count: 1}}]}}
- {kind: CSIDriver, metadata: *m}
- {kind: VolumeAttachment, metadata: *m}
- kind: ConfigMap
  metadata: {name: cluster-autoscaler-priority-expander}
  data:
    priorities: |
      1: [a]
