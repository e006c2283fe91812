apiVersion: v1
kind: ServiceAccount
metadata:
  name: mcpenv-operator
  namespace: {{ .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mcpenv-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: mcpenv-operator}
subjects:
- {kind: ServiceAccount, name: mcpenv-operator, namespace: {{ .Release.Namespace | quote }}}
---
# The one Secret that the operator may read is its own.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mcpenv-operator
  namespace: {{ .Release.Namespace }}
rules:
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- {apiGroups: [""], resources: [secrets], resourceNames: [mcpenv-operator-keys], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mcpenv-operator
  namespace: {{ .Release.Namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: mcpenv-operator}
subjects:
- {kind: ServiceAccount, name: mcpenv-operator, namespace: {{ .Release.Namespace | quote }}}
