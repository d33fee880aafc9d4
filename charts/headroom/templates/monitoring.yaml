apiVersion: v1
kind: Service
metadata:
  name: headroom-operator
  namespace: {{ .Release.Namespace }}
  labels: {{- include "headroom.labels" . | nindent 4 }}
spec:
  # Headless, because each replica has to be scraped.
  clusterIP: None
  selector: {{- include "headroom.selectorLabels" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8081, targetPort: health}

{{- with (.Values.metrics).serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: headroom-operator
  namespace: {{ $.Release.Namespace }}
  labels: {{- merge dict (.labels | default dict) (include "headroom.labels" $ | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "headroom.selectorLabels" $ | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .interval | default "30s" }}
      # The label `namespace` is the resource's, not the operator's.
      honorLabels: true
{{- end }}
{{- end }}

{{- with (.Values.metrics).prometheusRule }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: headroom
  namespace: {{ $.Release.Namespace }}
  labels: {{- merge dict (.labels | default dict) (include "headroom.labels" $ | fromYaml) | toYaml | nindent 4 }}
{{- $rules := $.Files.Get "files/alerts.yaml" | replace "6 * 3600" (printf "%v * 3600" (.lateAfterHours | default 6)) }}
{{- $rules = $rules | replace "3600 * 24" (printf "3600 * %v" (.unprovenAfterHours | default 24)) }}
spec: {{- $rules | replace "headroom_leader ==" (printf "headroom_leader{namespace=%q} ==" $.Release.Namespace) | nindent 2 }}
{{- end }}
{{- end }}

{{- with (.Values.metrics).dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: headroom-dashboard
  namespace: {{ $.Release.Namespace }}
  labels: {{- merge dict (.labels | default dict) (include "headroom.labels" $ | fromYaml) | toYaml | nindent 4 }}
data:
  headroom.json: {{ $.Files.Get "files/dashboard.json" | toJson }}
{{- end }}
{{- end }}
