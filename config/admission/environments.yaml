# Narrows the verb "patch", which is all that a granter has, to spec.grants and spec.revocations.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: mcpenv-environments
  annotations: {helm.sh/resource-policy: keep}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [mcpenv.dev], apiVersions: ["*"], resources: [mcpenvironments], operations: [UPDATE]}
  matchConditions:
  - name: lacks-update
    expression: "!authorizer.requestResource.check('update').allowed()"
  variables:
  - name: before
    expression: dyn(oldObject)
  - name: after
    expression: dyn(object)
  validations:
  - expression: >-
      [variables.before.spec, variables.after.spec].all(spec, spec.all(field,
        field in ['grants', 'revocations'] || variables.before.spec[?field] == variables.after.spec[?field])) &&
      ['labels', 'annotations', 'finalizers', 'ownerReferences'].all(field,
        variables.before.metadata[?field] == variables.after.metadata[?field])
    message: changing anything but spec.grants needs the verb "update" on the McpEnvironment
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: mcpenv-environments
  annotations: {helm.sh/resource-policy: keep}
spec:
  policyName: mcpenv-environments
  validationActions: [Deny]
