apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
data:
  {{- with include "plimsoll.cloudConfig" . }}
  cloud-config: |
    {{- . | nindent 4 }}
  {{- end }}
  {{- with .Values.nodeGroups }}
  node-groups.yaml: |
    {{- range $name, $spec := . }}
    ---
    {{- dict "apiVersion" "plimsoll/v1" "kind" "NodeGroup" "metadata" (dict "name" $name) "spec" $spec | toYaml | nindent 4 }}
    {{- end }}
  {{- end }}
  {{- with .Values.prices }}
  prices.yaml: |
    {{- dict "apiVersion" "plimsoll/v1" "kind" "PriceList" "metadata" (dict "name" "chart") "spec" (dict "prices" .) | toYaml | nindent 4 }}
  {{- end }}
  {{- with .Values.pricesCSV }}
binaryData:
  prices.csv: {{ b64enc . | quote }}
  {{- end }}
