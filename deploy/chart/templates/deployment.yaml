{{- $kubeconfigs := include "plimsoll.kubeconfigSecrets" . | fromYaml }}
{{- $socket := and (.Values.plugin).image (include "plimsoll.pluginAddress" . | hasPrefix "unix:") }}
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
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      {{- if (.Values.plugin).image }}
      {{- with .Values.plugin }}
      # As this kind of sidecar it stops last, so a leader can finish its cycle.
      initContainers:
      - name: plugin
        restartPolicy: Always
        image: {{ .image | quote }}
        imagePullPolicy: {{ .imagePullPolicy }}
        command: {{ toJson .command }}
        args:
        {{- range .args }}
        - {{ include "plimsoll.text" . | quote }}
        {{- end }}
        {{- with .listenFlag }}
        - {{ printf "%s=%s" . (include "plimsoll.pluginAddress" $) | quote }}
        {{- end }}
        env:
        - {name: PLUGIN_ADDRESS, value: {{ include "plimsoll.pluginAddress" $ | quote }}}
        {{- range .env }}
        - {{ toJson . }}
        {{- end }}
        envFrom: {{ toJson .envFrom }}
        resources: {{ toJson .resources }}
        securityContext: {{ toJson .securityContext }}
        volumeMounts:
        {{- if $socket }}
        - {name: plugin-socket, mountPath: /run/plugin}
        {{- end }}
        {{- range .volumeMounts }}
        - {{ toJson . }}
        {{- end }}
      {{- end }}
      {{- end }}
      containers:
      - name: plimsoll
        image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        command: [plimsoll, run]
        args:
        {{- include "plimsoll.flags" . | trim | nindent 8 }}
        env: {{ toJson .Values.env }}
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
        {{- if $socket }}
        - {name: plugin-socket, mountPath: /run/plugin}
        {{- end }}
        {{- /* Whole folders, since a file that is mounted alone never shows a change to its Secret. */}}
        {{- range $cluster, $_ := $kubeconfigs }}
        - {name: {{ $cluster }}, mountPath: /{{ $cluster }}, readOnly: true}
        {{- end }}
      volumes:
      - name: config
        configMap: {name: {{ include "plimsoll.name" . }}}
      {{- if .Values.tlsSecret }}
      - name: tls
        secret: {secretName: {{ .Values.tlsSecret | quote }}}
      {{- end }}
      {{- if $socket }}
      - name: plugin-socket
        emptyDir: {}
      {{- end }}
      {{- range $cluster, $secret := $kubeconfigs }}
      - name: {{ $cluster }}
        secret: {secretName: {{ $secret | quote }}}
      {{- end }}
      {{- if (.Values.plugin).image }}
      {{- range .Values.plugin.volumes }}
      - {{ toJson . }}
      {{- end }}
      {{- end }}
