# Only a comment is left of this when it is switched off.
{{- if .Values.worker }}
apiVersion: batch/v1
kind: Job
metadata: {name: {{ .Release.Name }}-worker}
{{- end }}
