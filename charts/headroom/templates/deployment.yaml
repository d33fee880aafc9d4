apiVersion: apps/v1
kind: Deployment
metadata:
  name: headroom-operator
  namespace: {{ .Release.Namespace }}
  labels: {{- include "headroom.labels" . | nindent 4 }}
spec:
  replicas: {{ ternary .Values.replicas 2 (hasKey .Values "replicas") }}
  # Old pods go only once new ones are ready. Jobs run on with or without them.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "headroom.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "headroom.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: headroom-operator
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "headroom.selectorLabels" . | nindent 14 }}
      containers:
        - name: operator
          image: {{ include "headroom.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/usr/bin/headroom-operator]
          args:
            - --job-image={{ include "headroom.image" . }}
            - --job-image-pull-policy={{ .Values.image.pullPolicy }}
            {{- with .Values.jobDefaults }}
            {{- /* The kubelet would expand $(NAME), and reads $$ as $. */}}
            - {{ print "--job-defaults=" (toJson .) | replace "$" "$$" | toJson }}
            {{- end }}
            {{- if .Values.platformSetsFSGroup }}
            - --platform-sets-fs-group
            {{- end }}
            {{- with .Values.maxWaitForOtherNamespaces }}
            - --max-wait-for-other-namespaces={{ . }}
            {{- end }}
            {{- range .Values.watchNamespaces }}
            - --watch-namespace={{ . }}
            {{- end }}
            - --lease-namespace={{ .Release.Namespace }}
            - --health-address=:8081
            - --log-level={{ .Values.logLevel }}
          ports:
            - {name: health, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
