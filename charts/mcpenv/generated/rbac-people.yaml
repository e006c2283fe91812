# Generated from config/rbac/people.yaml by hack/generate.
# Bind these with a RoleBinding. Sessions, runs and port-forwards reach the
# whole namespace, so give each environment a namespace of its own.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mcpenv-user
rules:
- {apiGroups: [mcpenv.dev], resources: [mcpenvironments], verbs: [get, list, watch, use]}
- {apiGroups: [mcpenv.dev], resources: [mcpruns], verbs: [get, list, watch]}
- {apiGroups: [mcpenv.dev], resources: [mcpsessions], verbs: [create, delete]}
# WebSockets are authorized as get, and SPDY as create.
- {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
# For `kubectl mcpenv doctor`.
- {apiGroups: [""], resources: [resourcequotas, limitranges], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mcpenv-approver
rules:
- {apiGroups: [mcpenv.dev], resources: [mcpenvironments], verbs: [get, list, watch, approve]}
- {apiGroups: [mcpenv.dev], resources: [mcpruns], verbs: [get, list, watch, patch]}
- {apiGroups: [mcpenv.dev], resources: [mcpsessions], verbs: [create, delete]}
- {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
- {apiGroups: [""], resources: [resourcequotas, limitranges], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mcpenv-granter
rules:
- {apiGroups: [mcpenv.dev], resources: [mcpenvironments], verbs: [get, list, watch, patch]}
---
# As good as running pods in the namespace: an environment can name any of its Secrets and ServiceAccounts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mcpenv-admin
rules:
- {apiGroups: [mcpenv.dev], resources: [mcpenvironments], verbs: [get, list, watch, create, update, patch, delete, deletecollection, use]}
- {apiGroups: [mcpenv.dev], resources: [mcpruns, mcpsessions], verbs: [get, list, watch, create, delete, deletecollection]}
- {apiGroups: [mcpenv.dev], resources: [mcpruns], verbs: [patch]}
- {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
- {apiGroups: [""], resources: [resourcequotas, limitranges], verbs: [list]}
