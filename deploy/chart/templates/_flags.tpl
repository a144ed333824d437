{{/* Helm's own way would write 1000000 as 1e+06. */}}
{{- define "plimsoll.text" -}}
{{- kindIs "string" . | ternary . (toJson .) -}}
{{- end -}}

{{/* The arguments of `plimsoll run`, as a list. */}}
{{- define "plimsoll.flags" -}}
{{- $elsewhere := include "plimsoll.kubeconfigSecrets" . | fromYaml }}
- --cloud-provider={{ (include "plimsoll.cloudProvider" .) }}
{{- if eq (include "plimsoll.cloudProvider" .) "externalgrpc" }}
- --cloud-config=/config/cloud-config
{{- else }}
{{- range .Values.clusterAPI.autoDiscovery }}
- {{ printf "--node-group-auto-discovery=clusterapi:%s" . | quote }}
{{- end }}
{{- end }}
{{- if $elsewhere.management }}
- --cloud-config=/management/value
{{- end }}
{{- if $elsewhere.workload }}
- --kubeconfig=/workload/value
- --clusterapi-cloud-config-authoritative
{{- /* That cluster may have no namespace like the release's. */}}
- --namespace=kube-system
{{- else }}
- --namespace={{ .Release.Namespace }}
{{- end }}
- --address=:{{ .Values.port }}
- {{ include "plimsoll.leaseName" . | printf "--leader-elect-resource-name=%s" | quote }}
- {{ include "plimsoll.statusConfigMapName" . | printf "--status-config-map-name=%s" | quote }}
{{- if .Values.nodeGroups }}
- --filename=/config/node-groups.yaml
{{- end }}
{{- if .Values.prices }}
- --filename=/config/prices.yaml
{{- end }}
{{- if .Values.pricesCSV }}
- --prices=/config/prices.csv
{{- end }}
{{- if .Values.dryRun }}
- --dry-run
{{- end }}
{{- if .Values.provisioningRequests }}
- --enable-provisioning-requests
{{- end }}
{{- if .Values.capacityBuffers }}
- --capacity-buffer-controller-enabled
- --capacity-buffer-pod-injection-enabled
{{- end }}
{{- range $key, $values := .Values.extraArgs }}
{{- $flag := splitList "_" $key | first }}
{{- range kindIs "slice" $values | ternary $values (list $values) }}
{{- if kindIs "invalid" . }}
- {{ printf "--%s" $flag | quote }}
{{- else }}
- {{ include "plimsoll.text" . | printf "--%s=%s" $flag | quote }}
{{- end }}
{{- end }}
{{- end }}
{{- end -}}

{{/* A map whose keys are the flags that end up true, whether a value or extraArgs set them. The last one counts. */}}
{{- define "plimsoll.switchedOn" -}}
{{- $on := dict -}}
{{- range include "plimsoll.flags" . | fromYamlArray -}}
{{- $flag := trimPrefix "--" . | splitList "=" | first -}}
{{- if regexMatch "^[^=]+(=(?i:1|t|true|y|yes))?$" . -}}
{{- $_ := set $on $flag true -}}
{{- else -}}
{{- $_ := unset $on $flag -}}
{{- end -}}
{{- end -}}
{{- toYaml $on -}}
{{- end -}}
