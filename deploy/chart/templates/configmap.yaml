apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
data:
  cloud-config: |
    {{- include "plimsoll.cloudConfig" . | nindent 4 }}
