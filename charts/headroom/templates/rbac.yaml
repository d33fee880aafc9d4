apiVersion: v1
kind: ServiceAccount
metadata:
  name: headroom-operator
  namespace: {{ .Release.Namespace }}
  labels: {{- include "headroom.labels" . | nindent 4 }}
---
# The name is the same in every release, so Helm refuses a second operator in one cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headroom-operator
  labels: {{- include "headroom.labels" . | nindent 4 }}
rules:
  - apiGroups: [headroom.dev]
    resources: [schedules]
    verbs: [get, list, watch]
  # A Schedule creates its runs, and deletes those beyond its history.
  - apiGroups: [headroom.dev]
    resources: [dumps, imports, analyzes]
    verbs: [get, list, watch, create, delete]
  # Where owner references are policed, blockOwnerDeletion needs the finalizers subresource.
  - apiGroups: [headroom.dev]
    resources: [dumps/status, imports/status, analyzes/status, schedules/status,
      dumps/finalizers, imports/finalizers, analyzes/finalizers, schedules/finalizers]
    verbs: [update]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, delete]
  # Job pods, and database pods for their memory limits and OOM kills.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  # Progress is read from job pods' logs; a database's Service leads to its pods.
  - apiGroups: [""]
    resources: [pods/log, services]
    verbs: [get]
  # Only Events tell of a pod that was refused or cannot mount a volume.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: headroom-operator
  labels: {{- include "headroom.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: headroom-operator}
subjects:
  - {kind: ServiceAccount, name: headroom-operator, namespace: {{ .Release.Namespace | quote }}}
