{{- define "headroom.watchRules" }}
- apiGroups: [headroom.dev]
  resources: [schedules]
  verbs: [get, list, watch]
# A Schedule creates its runs, and deletes those beyond its history.
- apiGroups: [headroom.dev]
  resources: [dumps, imports, analyzes, restoretests, binlogarchives]
  verbs: [get, list, watch, create, delete]
# A finalizer keeps a RestoreTest until its scratch databases are dropped.
- apiGroups: [headroom.dev]
  resources: [restoretests]
  verbs: [update]
# Where owner references are policed, blockOwnerDeletion needs the finalizers subresource.
- apiGroups: [headroom.dev]
  resources: [dumps/status, imports/status, analyzes/status, restoretests/status, schedules/status,
    binlogarchives/status, binlogarchives/finalizers,
    dumps/finalizers, imports/finalizers, analyzes/finalizers, restoretests/finalizers,
    schedules/finalizers]
  verbs: [update]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch, create, delete]
# Job pods, and database pods for their memory limits and OOM kills.
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
# What a database's container uses, where the cluster measures it.
- apiGroups: [metrics.k8s.io]
  resources: [pods]
  verbs: [get, list]
# Progress is read from job pods' logs; a database's Service leads to its pods.
- apiGroups: [""]
  resources: [pods/log, services]
  verbs: [get]
# Whether several pods can mount a claim.
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [get]
# Only Events tell of a pod that was refused or cannot mount a volume.
- apiGroups: [""]
  resources: [events]
  verbs: [list, create]
{{- end }}

{{- define "headroom.databaseRules" }}
- {apiGroups: [""], resources: [services], verbs: [get]}
- {apiGroups: [""], resources: [pods], verbs: [list]}
- {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [get, list]}
{{- end }}

{{- define "headroom.leaseRules" }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [headroom-operator], verbs: [get, update]}
{{- end }}

{{/* Takes the root, a name, the template of the rules, and a namespace or "" for the cluster. */}}
{{- define "headroom.grant" }}
{{- $root := index . 0 }}
{{- $name := index . 1 }}
{{- $namespace := index . 3 }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $metadata := dict "name" $name "labels" (include "headroom.labels" $root | fromYaml) }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- include (index . 2) $root }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: headroom-operator, namespace: {{ $root.Release.Namespace | quote }}}
{{- end -}}

apiVersion: v1
kind: ServiceAccount
metadata:
  name: headroom-operator
  namespace: {{ .Release.Namespace }}
  labels: {{- include "headroom.labels" . | nindent 4 }}
{{- include "headroom.grant" (list . "headroom-leader-election" "headroom.leaseRules" .Release.Namespace) }}

{{- /* The name is the same in every release, so Helm refuses a second operator for the same scope. */}}
{{- range .Values.watchNamespaces | default (list "") }}
{{- include "headroom.grant" (list $ "headroom-operator" "headroom.watchRules" .) }}
{{- end }}

{{- if .Values.watchNamespaces }}
{{- range .Values.databaseNamespaces }}
{{- include "headroom.grant" (list $ (print "headroom-discovery-" $.Release.Namespace) "headroom.databaseRules" .) }}
{{- end }}
{{- end }}
