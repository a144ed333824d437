{{- define "plimsoll.name" -}}
{{- ternary .Release.Name (printf "%s-plimsoll" .Release.Name) (contains "plimsoll" .Release.Name) -}}
{{- end -}}

{{- define "plimsoll.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (include "plimsoll.name" .) | quote -}}
{{- end -}}

{{- define "plimsoll.selector" -}}
app.kubernetes.io/name: plimsoll
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "plimsoll.clusterMetadata" -}}
name: {{ include "plimsoll.name" . }}
labels:
  {{- include "plimsoll.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* Ends inside `labels`, so that a caller can add more. */}}
{{- define "plimsoll.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
{{ include "plimsoll.clusterMetadata" . }}
{{- end -}}

{{/* The roles name these two, so they follow a flag that comes in extraArgs. */}}
{{- define "plimsoll.leaseName" -}}
{{- get (default dict .Values.extraArgs) "leader-elect-resource-name" | default .Values.leaseName -}}
{{- end -}}

{{- define "plimsoll.statusConfigMapName" -}}
{{- get (default dict .Values.extraArgs) "status-config-map-name" | default .Values.statusConfigMapName -}}
{{- end -}}
