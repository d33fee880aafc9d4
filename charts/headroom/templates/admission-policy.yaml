{{- if .Values.admissionPolicy.enabled }}
# A spec chooses a pod's image, variables, Secrets, volumes and service account, and the operator
# creates that pod. So writing a spec must take the right to create pods.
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
        resources: ["*"]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: spec-is-written
      expression: oldObject == null || object.spec != oldObject.spec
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
{{- end }}
