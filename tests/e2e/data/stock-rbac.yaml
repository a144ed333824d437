# The rights that both Cluster Autoscaler's chart and its externalgrpc example grant.
apiVersion: v1
kind: ServiceAccount
metadata: {name: stock, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: stock}
rules:
- apiGroups: [""]
  resources: [nodes, pods, namespaces, services, replicationcontrollers, persistentvolumeclaims, persistentvolumes]
  verbs: &read [get, list, watch]
- {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: *read}
- {apiGroups: [batch], resources: [jobs], verbs: *read}
- {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes, csidrivers, csistoragecapacities], verbs: *read}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
- {apiGroups: [""], resources: [nodes, pods/status], verbs: [update]}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [cluster-autoscaler], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: stock, namespace: kube-system}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [create, list, watch]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [get, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: stock}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stock}
subjects: [{kind: ServiceAccount, name: stock, namespace: kube-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: stock, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: stock}
subjects: [{kind: ServiceAccount, name: stock, namespace: kube-system}]
