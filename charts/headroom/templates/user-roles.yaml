{{- if ne (toString .Values.rbac.userRoles) "false" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headroom-view
  labels:
    {{- include "headroom.labels" . | nindent 4 }}
    {{- if .Values.rbac.aggregateToDefaultRoles }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    {{- end }}
rules:
  - apiGroups: [headroom.dev]
    resources: [dumps, imports, analyzes, restoretests, binlogarchives, schedules]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headroom-edit
  labels:
    {{- include "headroom.labels" . | nindent 4 }}
    {{- if .Values.rbac.aggregateToDefaultRoles }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    {{- end }}
rules:
  - apiGroups: [headroom.dev]
    resources: [dumps, imports, analyzes, restoretests, binlogarchives, schedules]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
{{- end }}
