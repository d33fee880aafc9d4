apiVersion: apps/v1
kind: Deployment
metadata:
  name: headroom-operator
  namespace: {{ .Release.Namespace }}
  labels: {{- include "headroom.labels" . | nindent 4 }}
spec:
  # One process admits jobs to each server, so two must not overlap. Jobs run on without it.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "headroom.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "headroom.labels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: headroom-operator
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: {{ include "headroom.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/usr/bin/headroom-operator]
          args:
            - --job-image={{ include "headroom.image" . }}
            - --job-image-pull-policy={{ .Values.image.pullPolicy }}
            - --health-address=0.0.0.0:8081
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
