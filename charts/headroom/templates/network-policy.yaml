{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: headroom-operator
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "headroom.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "headroom.selectorLabels" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 8081}]
      {{- with .scrapers }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
  egress:
    # OpenShift's DNS pods listen on 5353.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}, {port: 5353, protocol: UDP}, {port: 5353, protocol: TCP}]
    - ports:
        {{- range .apiServerPorts | default (list 443 6443) }}
        - port: {{ . }}
        {{- end }}
      {{- with .apiServer }}
      to: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}
