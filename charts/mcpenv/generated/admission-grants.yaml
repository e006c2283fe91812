# Generated from config/admission/grants.yaml by hack/generate.
# Makes a grant's grantedBy true. Anyone who may change grants can narrow another's, which stays that user's.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: mcpenv-grants
  annotations: {helm.sh/resource-policy: keep}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [mcpenv.dev], apiVersions: ["*"], resources: [mcpenvironments], operations: [CREATE, UPDATE]}
  variables:
  - name: before
    expression: "oldObject == null ? [] : dyn(oldObject).spec.?grants.orValue([])"
  - name: given
    expression: >-
      dyn(object).spec.?grants.orValue([]).filter(grant, !variables.before.exists(old,
        old.name == grant.name && old.?grantedBy == grant.?grantedBy &&
        grant.?capabilities.orValue([]).all(capability, capability in old.?capabilities.orValue([])) &&
        grant.?allowedCommands.orValue([]).all(command, command in old.?allowedCommands.orValue([])) &&
        (!has(old.expiresAt) || has(grant.expiresAt) && timestamp(grant.expiresAt) <= timestamp(old.expiresAt))))
  validations:
  - expression: >-
      variables.given.all(grant, has(grant.grantedBy) ? grant.grantedBy == request.userInfo.username : !object.spec.?requireGrantedBy.orValue(false))
    messageExpression: >-
      'a new or wider grant must have your own username, ' + request.userInfo.username + ', as its grantedBy; `kubectl mcpenv grant` sets it'
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: mcpenv-grants
  annotations: {helm.sh/resource-policy: keep}
spec:
  policyName: mcpenv-grants
  validationActions: [Deny]
