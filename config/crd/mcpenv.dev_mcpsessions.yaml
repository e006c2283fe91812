---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: mcpsessions.mcpenv.dev
spec:
  group: mcpenv.dev
  names:
    kind: McpSession
    listKind: McpSessionList
    plural: mcpsessions
    singular: mcpsession
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.environment
      name: Environment
      type: string
    - jsonPath: .spec.user.username
      name: User
      type: string
    - jsonPath: .spec.verb
      name: Verb
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          McpSession makes a kubeconfig user a caller of one environment's server for
          a short while, without handing that pod the user's credentials.
          `kubectl mcpenv` creates and deletes sessions by itself.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec is who holds the token, and for what. It cannot be changed.
            properties:
              environment:
                description: environment names a McpEnvironment in this namespace.
                maxLength: 36
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              lifetime:
                description: |-
                  lifetime counts from the session's creation. After it the token is refused
                  and the session is deleted.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a positive duration of at most 1h
                  rule: duration(self) > duration('0s') && duration(self) <= duration('1h')
              tokenHash:
                description: tokenHash is "sha256:" and the hash of the bearer token
                  in hex.
                maxLength: 71
                pattern: ^sha256:[0-9a-f]{64}$
                type: string
              user:
                description: user is the creator, as `kubectl auth whoami` shows it.
                properties:
                  extra:
                    additionalProperties:
                      items:
                        type: string
                      type: array
                    description: extra is what the cluster's authenticator adds.
                    maxProperties: 64
                    type: object
                  groups:
                    description: groups are the user's groups.
                    items:
                      maxLength: 512
                      type: string
                    maxItems: 1024
                    type: array
                  uid:
                    description: uid is the user's unique ID, if the cluster gives
                      one.
                    maxLength: 512
                    type: string
                  username:
                    description: username is the user's name.
                    maxLength: 512
                    minLength: 1
                    type: string
                required:
                - username
                type: object
              verb:
                description: |-
                  verb is use, to call tools, or approve, to read plans and call no tool.
                  The user must hold it on the environment, at creation and at every call.
                enum:
                - use
                - approve
                type: string
            required:
            - environment
            - lifetime
            - tokenHash
            - user
            - verb
            type: object
            x-kubernetes-validations:
            - message: a session cannot be changed; create another
              rule: self == oldSelf
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must be 'session-' and the first 32 hex digits of spec.tokenHash
          rule: self.metadata.name == 'session-' + self.spec.tokenHash.substring(7,
            39)
    served: true
    storage: true
    subresources: {}
