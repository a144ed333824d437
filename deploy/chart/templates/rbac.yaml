{{- /* The roles are for the pod's own cluster, which may be the one that is scaled, the one that manages it, or both. */}}
{{- $elsewhere := include "plimsoll.kubeconfigSecrets" . | fromYaml }}
{{- $workload := not $elsewhere.workload }}
{{- $management := and (eq (include "plimsoll.cloudProvider" .) "clusterapi") (not $elsewhere.management) }}
{{- $on := include "plimsoll.switchedOn" . | fromYaml }}
{{- $requests := get $on "enable-provisioning-requests" }}
{{- $buffers := or (get $on "capacity-buffer-controller-enabled") (get $on "capacity-buffer-pod-injection-enabled") }}
{{- $roles := dict "ClusterRole" "plimsoll.clusterMetadata" }}
{{- if and .Values.rbac.create (or $workload $management) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "plimsoll.clusterMetadata" . | nindent 2 }}
rules:
{{- if $management }}
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments, machinesets, machinepools, machines, clusters]
  verbs: [get, list, watch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments/scale, machinesets/scale, machinepools/scale]
  verbs: [get{{ if not .Values.dryRun }}, update{{ end }}]
{{- if not .Values.dryRun }}
- apiGroups: [cluster.x-k8s.io]
  resources: [machines]
  verbs: [update]
{{- end }}
{{- with .Values.clusterAPI.infrastructureGroups }}
- apiGroups: {{ toJson . }}
  resources: ["*"]
  verbs: [get, list, watch]
{{- end }}
{{- end }}
{{- if $workload }}
{{- $_ := set $roles "Role" "plimsoll.metadata" }}
- apiGroups: [""]
  resources: [nodes, pods, namespaces, persistentvolumes, persistentvolumeclaims, replicationcontrollers]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [daemonsets, replicasets, statefulsets]
  verbs: [list, watch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
  verbs: [list, watch]
- apiGroups: [autoscaling.x-k8s.io]
  resources: [capacityquotas]
  verbs: [list, watch]
- apiGroups: [autoscaling.plimsoll.dev]
  resources: [disruptionpolicies]
  verbs: [list, watch]
- apiGroups: [resource.k8s.io]
  resources: [resourceslices, deviceclasses, resourceclaims, resourceclaimtemplates]
  verbs: [list, watch]
- apiGroups: [scheduling.k8s.io, scheduling.x-k8s.io, scheduling.volcano.sh]
  resources: [podgroups]
  verbs: [list, watch]
{{- if or $requests $buffers }}
- apiGroups: [""]
  resources: [podtemplates]
  verbs: [list, watch]
{{- end }}
{{- if $requests }}
- apiGroups: [autoscaling.x-k8s.io]
  resources: [provisioningrequests]
  verbs: [list, watch]
{{- end }}
{{- if $buffers }}
- apiGroups: [autoscaling.x-k8s.io]
  resources: [capacitybuffers]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [resourcequotas]
  verbs: [list, watch]
{{- end }}
{{- if not .Values.dryRun }}
{{- if $requests }}
- apiGroups: [autoscaling.x-k8s.io]
  resources: [provisioningrequests/status]
  verbs: [patch]
{{- end }}
{{- if $buffers }}
- apiGroups: [autoscaling.x-k8s.io]
  resources: [capacitybuffers/status]
  verbs: [patch]
{{- end }}
- apiGroups: [autoscaling.plimsoll.dev]
  resources: [disruptionpolicies/status]
  verbs: [patch]
- apiGroups: [autoscaling.x-k8s.io]
  resources: [capacityquotas/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, update]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [""]
  resources: [pods/status]
  verbs: [update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
rules:
- apiGroups: [""]
  resources: [configmaps]
  verbs: [list, watch]
{{- if not .Values.dryRun }}
# RBAC cannot restrict `create` to a name.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ include "plimsoll.statusConfigMapName" . | quote }}]
  verbs: [get, update, delete]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "plimsoll.leaseName" . | quote }}]
  verbs: [get, update]
{{- end }}
{{- end }}
{{- range $kind, $metadata := $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- include $metadata $ | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ include "plimsoll.name" $ }}
subjects:
- kind: ServiceAccount
  namespace: {{ $.Release.Namespace | quote }}
  name: {{ include "plimsoll.serviceAccount" $ }}
{{- end }}
{{- end }}
