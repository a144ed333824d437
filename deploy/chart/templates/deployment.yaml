apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "plimsoll.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "plimsoll.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        checksum/cloud-config: {{ include "plimsoll.cloudConfig" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "plimsoll.serviceAccount" . }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity:
        {{- if .Values.affinity }}
        {{- toYaml .Values.affinity | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  {{- include "plimsoll.selector" . | nindent 18 }}
        {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: plimsoll
        image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        command: [plimsoll, run]
        args:
        - --cloud-provider=externalgrpc
        - --cloud-config=/config/cloud-config
        - --namespace={{ .Release.Namespace }}
        - --address=:{{ .Values.port }}
        - {{ printf "--leader-elect-resource-name=%s" .Values.leaseName | quote }}
        - {{ printf "--status-config-map-name=%s" .Values.statusConfigMapName | quote }}
        {{- if .Values.nodeGroups }}
        - --filename=/config/node-groups.yaml
        {{- end }}
        {{- if .Values.dryRun }}
        - --dry-run
        {{- end }}
        {{- range $flag, $values := .Values.extraArgs }}
        {{- range kindIs "slice" $values | ternary $values (list $values) }}
        {{- /* As text, Helm would write 1000000 as 1e+06. */}}
        {{- if kindIs "invalid" . }}
        - {{ printf "--%s" $flag | quote }}
        {{- else }}
        - {{ printf "--%s=%s" $flag (kindIs "string" . | ternary . (toJson .)) | quote }}
        {{- end }}
        {{- end }}
        {{- end }}
        ports:
        - {name: http, containerPort: {{ .Values.port }}}
        livenessProbe:
          httpGet: {path: /health-check, port: http}
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /health-check, port: http}
          timeoutSeconds: 5
        resources: {{ toJson .Values.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: config, mountPath: /config, readOnly: true}
        {{- if .Values.tlsSecret }}
        - {name: tls, mountPath: /tls, readOnly: true}
        {{- end }}
      volumes:
      - name: config
        configMap: {name: {{ include "plimsoll.name" . }}}
      {{- if .Values.tlsSecret }}
      - name: tls
        secret: {secretName: {{ .Values.tlsSecret | quote }}}
      {{- end }}
