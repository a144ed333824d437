{{/* How Plimsoll reaches its cloud provider. */}}

{{/* `helm upgrade --reuse-values` leaves out the defaults that the last chart lacked. */}}
{{- define "plimsoll.cloudProvider" -}}
{{- .Values.cloudProvider | default "externalgrpc" -}}
{{- end -}}

{{- define "plimsoll.pluginAddress" -}}
{{- if (.Values.plugin).image -}}
{{- /* An older server takes a sidecar for an init container, and waits for it to end. */ -}}
{{- if semverCompare "<1.29-0" .Capabilities.KubeVersion.Version -}}
{{- fail "plugin.image needs Kubernetes 1.29 or later" -}}
{{- end -}}
{{- $address := .Values.cloudConfig.address | default "127.0.0.1:8086" | toString -}}
{{- /* Whoever reaches a plugin can delete machines. */ -}}
{{- if not (regexMatch `^((127(\.\d+){3}|\[::1\]):\d+|unix:///run/plugin/[\w.-]+)$` $address) -}}
{{- fail "with plugin.image, cloudConfig.address must be 127.0.0.1:PORT, [::1]:PORT or unix:///run/plugin/NAME" -}}
{{- end -}}
{{- $address -}}
{{- else -}}
{{- required "set cloudConfig.address to the plugin's HOST:PORT, or plugin.image to run it as a sidecar" .Values.cloudConfig.address -}}
{{- end -}}
{{- end -}}

{{/* Empty for a provider that is built in. */}}
{{- define "plimsoll.cloudConfig" -}}
{{- if eq (include "plimsoll.cloudProvider" .) "externalgrpc" -}}
{{- $tls := dict -}}
{{- if .Values.tlsSecret -}}
{{- $tls = dict "cert" "/tls/tls.crt" "key" "/tls/tls.key" "cacert" "/tls/ca.crt" -}}
{{- end -}}
{{- merge (dict "address" (include "plimsoll.pluginAddress" .)) .Values.cloudConfig $tls | toYaml -}}
{{- else if ne (include "plimsoll.cloudProvider" .) "clusterapi" -}}
{{- fail "cloudProvider must be externalgrpc or clusterapi. Other clouds go through a plugin: see plugin.image" -}}
{{- else if (.Values.plugin).image -}}
{{- fail "plugin.image needs cloudProvider: externalgrpc" -}}
{{- end -}}
{{- end -}}

{{/* A map from `management` and `workload` to a Secret, for those clusters that are not the pod's own. */}}
{{- define "plimsoll.kubeconfigSecrets" -}}
{{- if eq (include "plimsoll.cloudProvider" .) "clusterapi" }}
{{- with .Values.clusterAPI.managementKubeconfigSecret }}
management: {{ quote . }}
{{- end }}
{{- with .Values.clusterAPI.workloadKubeconfigSecret }}
workload: {{ quote . }}
{{- end }}
{{- end }}
{{- end -}}
