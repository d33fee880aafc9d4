{{- if .Values.admissionPolicy.enabled }}
# A spec chooses a pod's image, variables, Secrets, volumes and service account, and the operator
# creates that pod. So writing a spec must take the right to create pods, and so must whatever else
# chooses what a pod reads, or has it replace data.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: headroom-pod-creators
  labels: {{- include "headroom.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [headroom.dev]
        apiVersions: ["*"]
        resources: ["*", "*/status"]
        operations: [CREATE, UPDATE]
  matchConditions:
    # The label hands a dump to a Schedule's retention, and new dumps push old ones out of it.
    - name: runs-a-pod-or-replaces-data
      expression: >-
        oldObject == null || object.spec != oldObject.spec || request.?subResource.orValue('') == 'status' ||
        object.metadata.?labels[?'headroom.dev/schedule'].orValue('') != oldObject.metadata.?labels[?'headroom.dev/schedule'].orValue('') ||
        ((request.kind.kind == 'Import' || (request.kind.kind == 'Schedule' && (object.spec.template.kind == 'Import' || has(object.spec.retention)))) &&
        ['headroom.dev/run-now', 'headroom.dev/resume'].exists(key,
        object.metadata.?annotations[?key].orValue('') != oldObject.metadata.?annotations[?key].orValue('')))
    # A Schedule's runs are written by the operator, of this release or of another. Whoever may
    # create Jobs can have any pod run, so the name alone admits nobody.
    - name: not-an-operator
      expression: >-
        !(request.userInfo.username.matches('^system:serviceaccount:[^:]+:headroom-operator$') &&
        authorizer.group('batch').resource('jobs').namespace(request.namespace).check('create').allowed())
  validations:
    - expression: authorizer.group('').resource('pods').namespace(request.namespace).check('create').allowed()
      reason: Forbidden
      messageExpression: >-
        'this resource runs a pod, and ' + request.userInfo.username +
        ' may not create pods in namespace ' + request.namespace
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: headroom-pod-creators
  labels: {{- include "headroom.labels" . | nindent 4 }}
spec:
  policyName: headroom-pod-creators
  validationActions: [Deny]
---
# The right to create Jobs would let a subverted operator take over a node or a service account.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: headroom-operator-jobs
  labels: {{- include "headroom.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE]}
  matchConditions:
    - name: an-operator
      expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:headroom-operator$')
  variables:
    - {name: pod, expression: object.spec.template.spec}
    - {name: containers, expression: "variables.pod.containers + variables.pod.?initContainers.orValue([])"}
  validations:
    - expression: "!request.namespace.startsWith('kube-')"
      message: Headroom runs no Job in a namespace of Kubernetes itself
    - expression: object.metadata.?ownerReferences.orValue([]).exists(owner, owner.apiVersion.startsWith('headroom.dev/'))
      message: a Job of Headroom's belongs to one of its resources
    - expression: variables.pod.containers.exists(each, each.?command.orValue([''])[0] == '/usr/bin/headroom')
      message: a Job of Headroom's runs headroom
    - expression: >-
        !variables.pod.?automountServiceAccountToken.orValue(true) &&
        variables.pod.?volumes.orValue([]).all(each, has(each.secret) || has(each.downwardAPI) ||
        has(each.persistentVolumeClaim) || has(each.configMap) || has(each.emptyDir))
      message: a Job of Headroom's mounts no API token and nothing of the node
    - expression: >-
        !variables.pod.?hostNetwork.orValue(false) && !variables.pod.?hostPID.orValue(false) && !variables.pod.?hostIPC.orValue(false) &&
        variables.pod.?securityContext.?runAsNonRoot.orValue(false) &&
        variables.containers.all(each, each.?securityContext.?runAsNonRoot.orValue(true) &&
        !each.?securityContext.?privileged.orValue(false) && !each.?securityContext.?allowPrivilegeEscalation.orValue(true) &&
        !each.?securityContext.?capabilities.?add.hasValue())
      message: a Job of Headroom's has no privileges
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: headroom-operator-jobs
  labels: {{- include "headroom.labels" . | nindent 4 }}
spec:
  policyName: headroom-operator-jobs
  validationActions: [Deny]
{{- end }}
