# Generated from config/admission/grants.yaml by hack/generate.
# Makes a grant's grantedBy true. Anyone who may change grants can narrow another's, which stays that user's.
# It also makes a revocation's revokedBy true. Those of a new environment never count: they cannot have its UID.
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
  - name: after
    expression: dyn(object).spec.?grants.orValue([])
  - name: newRevocations
    expression: >-
      oldObject == null ? [] : dyn(object).spec.?revocations.orValue([]).filter(revocation,
        !(revocation in dyn(oldObject).spec.?revocations.orValue([])))
  validations:
  - expression: >-
      variables.given.all(grant, has(grant.grantedBy) ? grant.grantedBy == request.userInfo.username : !object.spec.?requireGrantedBy.orValue(false))
    messageExpression: >-
      'a new or wider grant must have your own username, ' + request.userInfo.username + ', as its grantedBy; `kubectl mcpenv grant` sets it'
    reason: Forbidden
  - expression: variables.newRevocations.all(revocation, revocation.revokedBy == request.userInfo.username)
    messageExpression: >-
      'a new revocation must have your own username, ' + request.userInfo.username + ', as its revokedBy; `kubectl mcpenv revoke` sets it'
    reason: Forbidden
  - expression: >-
      variables.newRevocations.all(revocation,
        revocation.generation == dyn(oldObject).metadata.generation + 1 &&
        variables.before.exists(old, old.name == revocation.grant &&
          revocation.?capabilities.orValue([]).all(capability, capability in old.?capabilities.orValue([])) &&
          revocation.?allowedCommands.orValue([]).all(command, command in old.?allowedCommands.orValue([]))) &&
        !variables.after.exists(grant, grant.name == revocation.grant && (
          revocation.?capabilities.orValue([]).exists(capability, capability in grant.?capabilities.orValue([])) ||
          revocation.?allowedCommands.orValue([]).exists(command, command in grant.?allowedCommands.orValue([])))))
    message: a new revocation must name what this very change takes out of spec.grants; use `kubectl mcpenv revoke`, or leave spec.revocations out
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
