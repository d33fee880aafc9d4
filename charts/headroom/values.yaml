# One image holds the operator and the program that job pods run.
image:
  repository: localhost/headroom
  tag: dev
  pullPolicy: IfNotPresent

# For the operator's pods. Job pods take theirs from jobDefaults.pod or spec.pod.
imagePullSecrets: []

# One replica leads, and the others stand by.
replicas: 2

# debug, info, warning or error.
logLevel: info

# The namespaces whose resources are run. Empty means all. With a list, the operator gets a Role in
# each of them and no right elsewhere.
watchNamespaces: []
# With watchNamespaces: other namespaces in which it may look up a database's Service, pods and
# their metrics.
databaseNamespaces: []

# What a run gets where its own spec is silent.
jobDefaults: {}
#  resources: {limits: {memory: 512Mi}}
#  pod: {nodeSelector: {pool: batch}, imagePullSecrets: [{name: registry}]}

# Give job pods no fsGroup, where admission assigns one. OpenShift is detected without this.
platformSetsFSGroup: false

# How long a run waits for one on the same server from a namespace that is neither its own nor the
# server's. Then it runs beside that one, on one thread.
maxWaitForOtherNamespaces: 1h

# Refuse an upgrade until this chart's CRDs have been applied. It takes the right to read CRDs.
checkCRDs: true

admissionPolicy:
  # Admit a spec only from someone who may create pods in its namespace.
  # Without this, whoever can write one can use every Secret and volume there.
  # It also keeps the operator's own Jobs from privileges.
  enabled: true

rbac:
  # Create the ClusterRoles headroom-view and headroom-edit.
  userRoles: true
  # Extend the built-in admin, edit and view roles with them.
  aggregateToDefaultRoles: true

# The first two need the CRDs of the Prometheus Operator. `labels` are for its selectors.
metrics:
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    # For how long a run may be due, queued or running before an alert calls it late.
    lateAfterHours: 6
    # For how long a restore test may be due with no dump proven.
    unprovenAfterHours: 24
    labels: {}
  # A ConfigMap with the Grafana dashboard, for Grafana's sidecar to find by these labels.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

# Confines the operator's pods to scrapes coming in, and to DNS and the API server going out.
networkPolicy:
  enabled: false
  # NetworkPolicy peers. Empty means any.
  scrapers: []
  apiServer: []
  apiServerPorts: [443, 6443]

resources:
  requests: {cpu: 10m, memory: 128Mi}
  limits: {memory: 128Mi}

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
