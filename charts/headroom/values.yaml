# One image holds the operator and the program that job pods run.
image:
  repository: localhost/headroom
  tag: dev
  pullPolicy: IfNotPresent

# For the operator's pod. Job pods name theirs in spec.pod.imagePullSecrets.
imagePullSecrets: []

# debug, info, warning or error.
logLevel: info

admissionPolicy:
  # Admit a Dump, Import or Analyze only from someone who may create pods in its namespace.
  # Without this, whoever can write one can use every Secret and volume there.
  enabled: true

rbac:
  # Extend the built-in admin, edit and view roles to the three kinds.
  aggregateToDefaultRoles: true

resources:
  requests: {cpu: 10m, memory: 128Mi}
  limits: {memory: 128Mi}

podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
