---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: mcpenvironments.mcpenv.dev
spec:
  group: mcpenv.dev
  names:
    kind: McpEnvironment
    listKind: McpEnvironmentList
    plural: mcpenvironments
    shortNames:
    - mcpenv
    singular: mcpenvironment
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.shortCommit
      name: Commit
      type: string
    - jsonPath: .status.capabilities
      name: Capabilities
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: McpEnvironment gives agents one MCP server for one directory
          of a Terragrunt repository.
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
            description: spec is the repository, what agents may do with it, and as
              whom.
            properties:
              allowedCommands:
                description: |-
                  allowedCommands are patterns for the programs that a configuration may
                  start, such as "jq **". They need the exec capability. With none, no such
                  program runs.
                items:
                  maxLength: 1024
                  type: string
                maxItems: 64
                type: array
              approval:
                default: {}
                description: |-
                  approval says whose word an apply needs. By default, that of one approver
                  other than the requester, within an hour.
                properties:
                  allowSelf:
                    description: allowSelf counts the requester's own approval. A
                      change affects the runs that wait.
                    type: boolean
                  expiresAfter:
                    default: 1h
                    description: |-
                      expiresAfter is how long a plan can be applied. After that the run ends as
                      Expired. A change affects only later plans.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1s
                      rule: duration(self) >= duration('1s')
                  refs:
                    description: |-
                      refs are globs of the refs that may be applied and destroyed, among
                      source.ref and source.allowedRefs. Defaults to source.ref. A patched
                      workspace never is. A change ends the waiting runs that it rules out.
                    items:
                      maxLength: 255
                      minLength: 1
                      type: string
                    maxItems: 32
                    minItems: 1
                    type: array
                  required:
                    default: 1
                    description: required is how many different users must approve.
                      A change affects the runs that wait.
                    format: int32
                    maximum: 10
                    minimum: 1
                    type: integer
                type: object
              capabilities:
                description: |-
                  capabilities are what the tools may do. Anything not listed is denied. A
                  change reaches calls within 2 seconds, and runs at their next Job.
                items:
                  description: Capability is something that the tools may do only
                    when it is granted.
                  enum:
                  - exec
                  - http
                  - sops
                  - env
                  - docs
                  - sensitive
                  - patch
                  - apply
                  - destroy
                  type: string
                maxItems: 9
                type: array
                x-kubernetes-list-type: set
              credentials:
                description: |-
                  credentials serve the sources of modules, units and stacks, and the modules
                  that OpenTofu fetches. The entry with the longest matching url is used, by
                  all three identities, with or without the env capability. A source that no
                  entry matches gets none. A change restarts the server and ends the runs that
                  wait for approval.
                items:
                  description: Credential gives a Secret to the sources under a URL.
                  properties:
                    secretRef:
                      description: |-
                        secretRef names a Secret with the keys username and password, or bearerToken,
                        or for ssh identity and known_hosts; and optionally, or only, ca.crt.
                      properties:
                        name:
                          description: name is the Secret's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    url:
                      description: |-
                        url is a host and any whole path segments, such as https://git.example.com/modules.
                        Its scheme is https, http, ssh or oci; a module registry's is https.
                      maxLength: 2048
                      type: string
                      x-kubernetes-validations:
                      - message: must be https://, http://, ssh:// or oci://, a host
                          and an optional path, with no credentials, query or wildcard;
                          write git@host:path as ssh://git@host/path
                        rule: self.matches('^(https?://|oci://|ssh://([\\w.-]+@)?)\\w[\\w.-]*(:\\d+)?(/[\\w~][\\w.~+-]*)*/?$')
                  required:
                  - secretRef
                  - url
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - url
                x-kubernetes-list-type: map
              docs:
                description: |-
                  docs is the documentation server that the docs capability relays. Without
                  that capability it is never contacted.
                properties:
                  url:
                    description: |-
                      url is its HTTP endpoint, which is sent the arguments of the docs tools.
                      Defaults to https://mcp.docs.terragrunt.com/mcp. A change restarts the server.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an https:// or http:// address without credentials
                      rule: isURL(self) && self.matches('^https?://[^/?#@]+([/?]|$)')
                type: object
              env:
                description: |-
                  env is set for all three identities. Configurations and OpenTofu see it
                  only with the env capability. A change restarts the server and ends the
                  runs that wait for approval.
                items:
                  description: EnvVar represents an environment variable present in
                    a Container.
                  properties:
                    name:
                      description: |-
                        Name of the environment variable.
                        May consist of any printable ASCII characters except '='.
                      type: string
                    value:
                      description: |-
                        Variable references $(VAR_NAME) are expanded
                        using the previously defined environment variables in the container and
                        any service environment variables. If a variable cannot be resolved,
                        the reference in the input string will be unchanged. Double $$ are reduced
                        to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                        "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                        Escaped references will never be expanded, regardless of whether the variable
                        exists or not.
                        Defaults to "".
                      type: string
                    valueFrom:
                      description: Source for the environment variable's value. Cannot
                        be used if value is not empty.
                      properties:
                        configMapKeyRef:
                          description: Selects a key of a ConfigMap.
                          properties:
                            key:
                              description: |-
                                The key to select from the ConfigMap's Data field.
                                Keys in the BinaryData field are not currently propagated to container env vars.
                              type: string
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                            optional:
                              description: Specify whether the ConfigMap or its key
                                must be defined
                              type: boolean
                          required:
                          - key
                          type: object
                          x-kubernetes-map-type: atomic
                        fieldRef:
                          description: |-
                            Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                            spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                          properties:
                            apiVersion:
                              description: Version of the schema the FieldPath is
                                written in terms of, defaults to "v1".
                              type: string
                            fieldPath:
                              description: Path of the field to select in the specified
                                API version.
                              type: string
                          required:
                          - fieldPath
                          type: object
                          x-kubernetes-map-type: atomic
                        fileKeyRef:
                          description: |-
                            FileKeyRef selects a key of the env file.
                            Requires the EnvFiles feature gate to be enabled.
                          properties:
                            key:
                              description: |-
                                The key within the env file. An invalid key will prevent the pod from starting.
                                The keys defined within a source may consist of any printable ASCII characters except '='.
                                During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                              type: string
                            optional:
                              default: false
                              description: |-
                                Specify whether the file or its key must be defined. If the file or key
                                does not exist, then the env var is not published.
                                If optional is set to true and the specified key does not exist,
                                the environment variable will not be set in the Pod's containers.

                                If optional is set to false and the specified key does not exist,
                                an error will be returned during Pod creation.
                              type: boolean
                            path:
                              description: |-
                                The path within the volume from which to select the file.
                                Must be relative and may not contain the '..' path or start with '..'.
                              type: string
                            volumeName:
                              description: The name of the volume mount containing
                                the env file.
                              type: string
                          required:
                          - key
                          - path
                          - volumeName
                          type: object
                          x-kubernetes-map-type: atomic
                        resourceFieldRef:
                          description: |-
                            Selects a resource of the container: only resources limits and requests
                            (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                          properties:
                            containerName:
                              description: 'Container name: required for volumes,
                                optional for env vars'
                              type: string
                            divisor:
                              anyOf:
                              - type: integer
                              - type: string
                              description: Specifies the output format of the exposed
                                resources, defaults to "1"
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            resource:
                              description: 'Required: resource to select'
                              type: string
                          required:
                          - resource
                          type: object
                          x-kubernetes-map-type: atomic
                        secretKeyRef:
                          description: Selects a key of a secret in the pod's namespace
                          properties:
                            key:
                              description: The key of the secret to select from.  Must
                                be a valid secret key.
                              type: string
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                            optional:
                              description: Specify whether the Secret or its key must
                                be defined
                              type: boolean
                          required:
                          - key
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 128
                type: array
              grants:
                description: |-
                  grants add capabilities and commands, usually for a while. This is the
                  only field that the granter role may change; keep it out of Git.
                items:
                  description: Grant adds to an environment's capabilities and allowed
                    commands.
                  properties:
                    allowedCommands:
                      description: allowedCommands are added to spec.allowedCommands.
                      items:
                        maxLength: 1024
                        type: string
                      maxItems: 64
                      type: array
                    capabilities:
                      description: capabilities are added to spec.capabilities.
                      items:
                        description: Capability is something that the tools may do
                          only when it is granted.
                        enum:
                        - exec
                        - http
                        - sops
                        - env
                        - docs
                        - sensitive
                        - patch
                        - apply
                        - destroy
                        type: string
                      maxItems: 9
                      type: array
                      x-kubernetes-list-type: set
                    expiresAt:
                      description: expiresAt ends the grant. Without it, the grant
                        holds until it is removed.
                      format: date-time
                      type: string
                    name:
                      description: name tells this grant from the others.
                      maxLength: 63
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              identities:
                description: |-
                  identities are the credentials of the server, of plan Jobs and of apply
                  Jobs. One that is left out has none; it never borrows another's. A change
                  to plan or apply ends the runs that wait for approval.
                properties:
                  apply:
                    description: |-
                      apply is first given to a pod after an approval. Use the same variable
                      names as for plan: a saved plan freezes everything else.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: annotations go on the ServiceAccount that the
                          operator makes.
                        maxProperties: 32
                        type: object
                      env:
                        description: env sets variables, over those of spec.env.
                        items:
                          description: EnvVar represents an environment variable present
                            in a Container.
                          properties:
                            name:
                              description: |-
                                Name of the environment variable.
                                May consist of any printable ASCII characters except '='.
                              type: string
                            value:
                              description: |-
                                Variable references $(VAR_NAME) are expanded
                                using the previously defined environment variables in the container and
                                any service environment variables. If a variable cannot be resolved,
                                the reference in the input string will be unchanged. Double $$ are reduced
                                to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                                "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                                Escaped references will never be expanded, regardless of whether the variable
                                exists or not.
                                Defaults to "".
                              type: string
                            valueFrom:
                              description: Source for the environment variable's value.
                                Cannot be used if value is not empty.
                              properties:
                                configMapKeyRef:
                                  description: Selects a key of a ConfigMap.
                                  properties:
                                    key:
                                      description: |-
                                        The key to select from the ConfigMap's Data field.
                                        Keys in the BinaryData field are not currently propagated to container env vars.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the ConfigMap or
                                        its key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fieldRef:
                                  description: |-
                                    Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                    spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                                  properties:
                                    apiVersion:
                                      description: Version of the schema the FieldPath
                                        is written in terms of, defaults to "v1".
                                      type: string
                                    fieldPath:
                                      description: Path of the field to select in
                                        the specified API version.
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fileKeyRef:
                                  description: |-
                                    FileKeyRef selects a key of the env file.
                                    Requires the EnvFiles feature gate to be enabled.
                                  properties:
                                    key:
                                      description: |-
                                        The key within the env file. An invalid key will prevent the pod from starting.
                                        The keys defined within a source may consist of any printable ASCII characters except '='.
                                        During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                      type: string
                                    optional:
                                      default: false
                                      description: |-
                                        Specify whether the file or its key must be defined. If the file or key
                                        does not exist, then the env var is not published.
                                        If optional is set to true and the specified key does not exist,
                                        the environment variable will not be set in the Pod's containers.

                                        If optional is set to false and the specified key does not exist,
                                        an error will be returned during Pod creation.
                                      type: boolean
                                    path:
                                      description: |-
                                        The path within the volume from which to select the file.
                                        Must be relative and may not contain the '..' path or start with '..'.
                                      type: string
                                    volumeName:
                                      description: The name of the volume mount containing
                                        the env file.
                                      type: string
                                  required:
                                  - key
                                  - path
                                  - volumeName
                                  type: object
                                  x-kubernetes-map-type: atomic
                                resourceFieldRef:
                                  description: |-
                                    Selects a resource of the container: only resources limits and requests
                                    (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                                  properties:
                                    containerName:
                                      description: 'Container name: required for volumes,
                                        optional for env vars'
                                      type: string
                                    divisor:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: Specifies the output format of
                                        the exposed resources, defaults to "1"
                                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: 'Required: resource to select'
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                  x-kubernetes-map-type: atomic
                                secretKeyRef:
                                  description: Selects a key of a secret in the pod's
                                    namespace
                                  properties:
                                    key:
                                      description: The key of the secret to select
                                        from.  Must be a valid secret key.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the Secret or its
                                        key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 128
                        type: array
                      envFrom:
                        description: envFrom sets variables from Secrets and ConfigMaps.
                        items:
                          description: EnvFromSource represents the source of a set
                            of ConfigMaps or Secrets
                          properties:
                            configMapRef:
                              description: The ConfigMap to select from
                              properties:
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the ConfigMap must
                                    be defined
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                            prefix:
                              description: |-
                                Optional text to prepend to the name of each environment variable.
                                May consist of any printable ASCII characters except '='.
                              type: string
                            secretRef:
                              description: The Secret to select from
                              properties:
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the Secret must be
                                    defined
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                        maxItems: 16
                        type: array
                      iamRole:
                        description: |-
                          iamRole is the ARN of an AWS role that every unit assumes instead of its
                          iam_role, so that plan and apply can have different rights. It needs the http
                          and env capabilities. Without it, each unit's own applies.
                        maxLength: 2048
                        pattern: ^arn:\S+:role/\S+$
                        type: string
                      serviceAccountName:
                        description: serviceAccountName names a ServiceAccount of
                          yours. Without it, the operator makes one.
                        maxLength: 253
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: annotations are for the ServiceAccount that the operator
                        makes; leave out either them or serviceAccountName
                      rule: '!(has(self.serviceAccountName) && has(self.annotations))'
                  plan:
                    description: plan runs without approval, so give it read-only
                      credentials.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: annotations go on the ServiceAccount that the
                          operator makes.
                        maxProperties: 32
                        type: object
                      env:
                        description: env sets variables, over those of spec.env.
                        items:
                          description: EnvVar represents an environment variable present
                            in a Container.
                          properties:
                            name:
                              description: |-
                                Name of the environment variable.
                                May consist of any printable ASCII characters except '='.
                              type: string
                            value:
                              description: |-
                                Variable references $(VAR_NAME) are expanded
                                using the previously defined environment variables in the container and
                                any service environment variables. If a variable cannot be resolved,
                                the reference in the input string will be unchanged. Double $$ are reduced
                                to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                                "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                                Escaped references will never be expanded, regardless of whether the variable
                                exists or not.
                                Defaults to "".
                              type: string
                            valueFrom:
                              description: Source for the environment variable's value.
                                Cannot be used if value is not empty.
                              properties:
                                configMapKeyRef:
                                  description: Selects a key of a ConfigMap.
                                  properties:
                                    key:
                                      description: |-
                                        The key to select from the ConfigMap's Data field.
                                        Keys in the BinaryData field are not currently propagated to container env vars.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the ConfigMap or
                                        its key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fieldRef:
                                  description: |-
                                    Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                    spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                                  properties:
                                    apiVersion:
                                      description: Version of the schema the FieldPath
                                        is written in terms of, defaults to "v1".
                                      type: string
                                    fieldPath:
                                      description: Path of the field to select in
                                        the specified API version.
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fileKeyRef:
                                  description: |-
                                    FileKeyRef selects a key of the env file.
                                    Requires the EnvFiles feature gate to be enabled.
                                  properties:
                                    key:
                                      description: |-
                                        The key within the env file. An invalid key will prevent the pod from starting.
                                        The keys defined within a source may consist of any printable ASCII characters except '='.
                                        During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                      type: string
                                    optional:
                                      default: false
                                      description: |-
                                        Specify whether the file or its key must be defined. If the file or key
                                        does not exist, then the env var is not published.
                                        If optional is set to true and the specified key does not exist,
                                        the environment variable will not be set in the Pod's containers.

                                        If optional is set to false and the specified key does not exist,
                                        an error will be returned during Pod creation.
                                      type: boolean
                                    path:
                                      description: |-
                                        The path within the volume from which to select the file.
                                        Must be relative and may not contain the '..' path or start with '..'.
                                      type: string
                                    volumeName:
                                      description: The name of the volume mount containing
                                        the env file.
                                      type: string
                                  required:
                                  - key
                                  - path
                                  - volumeName
                                  type: object
                                  x-kubernetes-map-type: atomic
                                resourceFieldRef:
                                  description: |-
                                    Selects a resource of the container: only resources limits and requests
                                    (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                                  properties:
                                    containerName:
                                      description: 'Container name: required for volumes,
                                        optional for env vars'
                                      type: string
                                    divisor:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: Specifies the output format of
                                        the exposed resources, defaults to "1"
                                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: 'Required: resource to select'
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                  x-kubernetes-map-type: atomic
                                secretKeyRef:
                                  description: Selects a key of a secret in the pod's
                                    namespace
                                  properties:
                                    key:
                                      description: The key of the secret to select
                                        from.  Must be a valid secret key.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the Secret or its
                                        key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 128
                        type: array
                      envFrom:
                        description: envFrom sets variables from Secrets and ConfigMaps.
                        items:
                          description: EnvFromSource represents the source of a set
                            of ConfigMaps or Secrets
                          properties:
                            configMapRef:
                              description: The ConfigMap to select from
                              properties:
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the ConfigMap must
                                    be defined
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                            prefix:
                              description: |-
                                Optional text to prepend to the name of each environment variable.
                                May consist of any printable ASCII characters except '='.
                              type: string
                            secretRef:
                              description: The Secret to select from
                              properties:
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the Secret must be
                                    defined
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                        maxItems: 16
                        type: array
                      iamRole:
                        description: |-
                          iamRole is the ARN of an AWS role that every unit assumes instead of its
                          iam_role, so that plan and apply can have different rights. It needs the http
                          and env capabilities. Without it, each unit's own applies.
                        maxLength: 2048
                        pattern: ^arn:\S+:role/\S+$
                        type: string
                      serviceAccountName:
                        description: serviceAccountName names a ServiceAccount of
                          yours. Without it, the operator makes one.
                        maxLength: 253
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: annotations are for the ServiceAccount that the operator
                        makes; leave out either them or serviceAccountName
                      rule: '!(has(self.serviceAccountName) && has(self.annotations))'
                  server:
                    description: server evaluates configurations for every call. It
                      rarely needs credentials.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: annotations go on the ServiceAccount that the
                          operator makes.
                        maxProperties: 32
                        type: object
                      env:
                        description: env sets variables, over those of spec.env.
                        items:
                          description: EnvVar represents an environment variable present
                            in a Container.
                          properties:
                            name:
                              description: |-
                                Name of the environment variable.
                                May consist of any printable ASCII characters except '='.
                              type: string
                            value:
                              description: |-
                                Variable references $(VAR_NAME) are expanded
                                using the previously defined environment variables in the container and
                                any service environment variables. If a variable cannot be resolved,
                                the reference in the input string will be unchanged. Double $$ are reduced
                                to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                                "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                                Escaped references will never be expanded, regardless of whether the variable
                                exists or not.
                                Defaults to "".
                              type: string
                            valueFrom:
                              description: Source for the environment variable's value.
                                Cannot be used if value is not empty.
                              properties:
                                configMapKeyRef:
                                  description: Selects a key of a ConfigMap.
                                  properties:
                                    key:
                                      description: |-
                                        The key to select from the ConfigMap's Data field.
                                        Keys in the BinaryData field are not currently propagated to container env vars.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the ConfigMap or
                                        its key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fieldRef:
                                  description: |-
                                    Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                    spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                                  properties:
                                    apiVersion:
                                      description: Version of the schema the FieldPath
                                        is written in terms of, defaults to "v1".
                                      type: string
                                    fieldPath:
                                      description: Path of the field to select in
                                        the specified API version.
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fileKeyRef:
                                  description: |-
                                    FileKeyRef selects a key of the env file.
                                    Requires the EnvFiles feature gate to be enabled.
                                  properties:
                                    key:
                                      description: |-
                                        The key within the env file. An invalid key will prevent the pod from starting.
                                        The keys defined within a source may consist of any printable ASCII characters except '='.
                                        During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                      type: string
                                    optional:
                                      default: false
                                      description: |-
                                        Specify whether the file or its key must be defined. If the file or key
                                        does not exist, then the env var is not published.
                                        If optional is set to true and the specified key does not exist,
                                        the environment variable will not be set in the Pod's containers.

                                        If optional is set to false and the specified key does not exist,
                                        an error will be returned during Pod creation.
                                      type: boolean
                                    path:
                                      description: |-
                                        The path within the volume from which to select the file.
                                        Must be relative and may not contain the '..' path or start with '..'.
                                      type: string
                                    volumeName:
                                      description: The name of the volume mount containing
                                        the env file.
                                      type: string
                                  required:
                                  - key
                                  - path
                                  - volumeName
                                  type: object
                                  x-kubernetes-map-type: atomic
                                resourceFieldRef:
                                  description: |-
                                    Selects a resource of the container: only resources limits and requests
                                    (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                                  properties:
                                    containerName:
                                      description: 'Container name: required for volumes,
                                        optional for env vars'
                                      type: string
                                    divisor:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: Specifies the output format of
                                        the exposed resources, defaults to "1"
                                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: 'Required: resource to select'
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                  x-kubernetes-map-type: atomic
                                secretKeyRef:
                                  description: Selects a key of a secret in the pod's
                                    namespace
                                  properties:
                                    key:
                                      description: The key of the secret to select
                                        from.  Must be a valid secret key.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the Secret or its
                                        key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 128
                        type: array
                      envFrom:
                        description: envFrom sets variables from Secrets and ConfigMaps.
                        items:
                          description: EnvFromSource represents the source of a set
                            of ConfigMaps or Secrets
                          properties:
                            configMapRef:
                              description: The ConfigMap to select from
                              properties:
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the ConfigMap must
                                    be defined
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                            prefix:
                              description: |-
                                Optional text to prepend to the name of each environment variable.
                                May consist of any printable ASCII characters except '='.
                              type: string
                            secretRef:
                              description: The Secret to select from
                              properties:
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the Secret must be
                                    defined
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                        maxItems: 16
                        type: array
                      iamRole:
                        description: |-
                          iamRole is the ARN of an AWS role that every unit assumes instead of its
                          iam_role, so that plan and apply can have different rights. It needs the http
                          and env capabilities. Without it, each unit's own applies.
                        maxLength: 2048
                        pattern: ^arn:\S+:role/\S+$
                        type: string
                      serviceAccountName:
                        description: serviceAccountName names a ServiceAccount of
                          yours. Without it, the operator makes one.
                        maxLength: 253
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: annotations are for the ServiceAccount that the operator
                        makes; leave out either them or serviceAccountName
                      rule: '!(has(self.serviceAccountName) && has(self.annotations))'
                type: object
              network:
                description: |-
                  network says who reaches the pods, and what they reach. By default no pod
                  reaches them, and they reach anything.
                properties:
                  egress:
                    description: |-
                      egress lists all that the pods may reach besides DNS and the operator. Each
                      of the three needs the git server. Without it, they may reach anything. A
                      change affects running pods too.
                    items:
                      description: EgressRule opens some ports of some peers.
                      properties:
                        identities:
                          description: identities are those whose pods the rule is
                            for. Defaults to all three.
                          items:
                            enum:
                            - server
                            - plan
                            - apply
                            type: string
                          maxItems: 3
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: set
                        ports:
                          description: ports are the destinations' own, not those
                            of a Service before them. Defaults to any.
                          items:
                            description: NetworkPort is one port.
                            properties:
                              port:
                                description: port is its number.
                                format: int32
                                maximum: 65535
                                minimum: 1
                                type: integer
                              protocol:
                                default: TCP
                                description: protocol is TCP, UDP or SCTP.
                                enum:
                                - TCP
                                - UDP
                                - SCTP
                                type: string
                            required:
                            - port
                            type: object
                          maxItems: 32
                          minItems: 1
                          type: array
                        to:
                          description: to lists the destinations. Defaults to any.
                          items:
                            description: 'NetworkPeer is a NetworkPolicy''s peer:
                              pods, or a range of addresses.'
                            properties:
                              ipBlock:
                                description: ipBlock selects addresses outside the
                                  cluster.
                                properties:
                                  cidr:
                                    description: cidr is the range, such as 10.0.0.0/8.
                                    maxLength: 43
                                    type: string
                                    x-kubernetes-validations:
                                    - message: must be a range such as 10.0.0.0/8;
                                        write one address as 10.1.2.3/32
                                      rule: isCIDR(self)
                                  except:
                                    description: except lists ranges within cidr that
                                      are left out.
                                    items:
                                      maxLength: 43
                                      type: string
                                      x-kubernetes-validations:
                                      - message: must be a range such as 10.0.0.0/8;
                                          write one address as 10.1.2.3/32
                                        rule: isCIDR(self)
                                    maxItems: 16
                                    type: array
                                required:
                                - cidr
                                type: object
                              namespaceSelector:
                                description: namespaceSelector selects namespaces.
                                  Defaults to this one.
                                properties:
                                  matchExpressions:
                                    description: matchExpressions is a list of label
                                      selector requirements. The requirements are
                                      ANDed.
                                    items:
                                      description: |-
                                        A label selector requirement is a selector that contains values, a key, and an operator that
                                        relates the key and values.
                                      properties:
                                        key:
                                          description: key is the label key that the
                                            selector applies to.
                                          type: string
                                        operator:
                                          description: |-
                                            operator represents a key's relationship to a set of values.
                                            Valid operators are In, NotIn, Exists and DoesNotExist.
                                          type: string
                                        values:
                                          description: |-
                                            values is an array of string values. If the operator is In or NotIn,
                                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                            the values array must be empty. This array is replaced during a strategic
                                            merge patch.
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    description: |-
                                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                                    type: object
                                type: object
                                x-kubernetes-map-type: atomic
                              podSelector:
                                description: 'podSelector selects pods: in this namespace,
                                  or in those of namespaceSelector. Defaults to all.'
                                properties:
                                  matchExpressions:
                                    description: matchExpressions is a list of label
                                      selector requirements. The requirements are
                                      ANDed.
                                    items:
                                      description: |-
                                        A label selector requirement is a selector that contains values, a key, and an operator that
                                        relates the key and values.
                                      properties:
                                        key:
                                          description: key is the label key that the
                                            selector applies to.
                                          type: string
                                        operator:
                                          description: |-
                                            operator represents a key's relationship to a set of values.
                                            Valid operators are In, NotIn, Exists and DoesNotExist.
                                          type: string
                                        values:
                                          description: |-
                                            values is an array of string values. If the operator is In or NotIn,
                                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                            the values array must be empty. This array is replaced during a strategic
                                            merge patch.
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    description: |-
                                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                                    type: object
                                type: object
                                x-kubernetes-map-type: atomic
                            type: object
                            x-kubernetes-validations:
                            - message: a peer needs either ipBlock, or one or both
                                of podSelector and namespaceSelector
                              rule: has(self.ipBlock) != (has(self.podSelector) ||
                                has(self.namespaceSelector))
                          maxItems: 32
                          minItems: 1
                          type: array
                      type: object
                      x-kubernetes-validations:
                      - message: a rule needs to, ports or both; to allow everything,
                          leave out egress
                        rule: has(self.to) || has(self.ports)
                    maxItems: 32
                    minItems: 1
                    type: array
                  ingress:
                    description: |-
                      ingress lists who may reach the server through its Service. They still need
                      a token. With none, only a port-forward reaches it. Nothing reaches a Job.
                    items:
                      description: 'NetworkPeer is a NetworkPolicy''s peer: pods,
                        or a range of addresses.'
                      properties:
                        ipBlock:
                          description: ipBlock selects addresses outside the cluster.
                          properties:
                            cidr:
                              description: cidr is the range, such as 10.0.0.0/8.
                              maxLength: 43
                              type: string
                              x-kubernetes-validations:
                              - message: must be a range such as 10.0.0.0/8; write
                                  one address as 10.1.2.3/32
                                rule: isCIDR(self)
                            except:
                              description: except lists ranges within cidr that are
                                left out.
                              items:
                                maxLength: 43
                                type: string
                                x-kubernetes-validations:
                                - message: must be a range such as 10.0.0.0/8; write
                                    one address as 10.1.2.3/32
                                  rule: isCIDR(self)
                              maxItems: 16
                              type: array
                          required:
                          - cidr
                          type: object
                        namespaceSelector:
                          description: namespaceSelector selects namespaces. Defaults
                            to this one.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        podSelector:
                          description: 'podSelector selects pods: in this namespace,
                            or in those of namespaceSelector. Defaults to all.'
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                      x-kubernetes-validations:
                      - message: a peer needs either ipBlock, or one or both of podSelector
                          and namespaceSelector
                        rule: has(self.ipBlock) != (has(self.podSelector) || has(self.namespaceSelector))
                    maxItems: 32
                    type: array
                type: object
              runner:
                description: runner tunes the pods of plan and apply Jobs.
                properties:
                  resources:
                    description: |-
                      resources are the container's requests and limits. By default it has a
                      small request and no limit: an apply that is killed for memory can lose state.
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims,
                          that are used by this container.

                          This field depends on the
                          DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: |-
                                Name must match the name of one entry in pod.spec.resourceClaims of
                                the Pod where this field is used. It makes that resource available
                                inside a container.
                              type: string
                            request:
                              description: |-
                                Request is the name chosen for a request in the referenced claim.
                                If empty, everything from the claim is made available, otherwise
                                only the result of this request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Limits describes the maximum amount of compute resources allowed.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Requests describes the minimum amount of compute resources required.
                          If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                          otherwise to an implementation-defined value. Requests cannot exceed Limits.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                    type: object
                type: object
              server:
                description: server tunes the server pod.
                properties:
                  resources:
                    description: |-
                      resources are the container's requests and limits. By default it has a
                      small request and no limit: an apply that is killed for memory can lose state.
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims,
                          that are used by this container.

                          This field depends on the
                          DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: |-
                                Name must match the name of one entry in pod.spec.resourceClaims of
                                the Pod where this field is used. It makes that resource available
                                inside a container.
                              type: string
                            request:
                              description: |-
                                Request is the name chosen for a request in the referenced claim.
                                If empty, everything from the claim is made available, otherwise
                                only the result of this request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Limits describes the maximum amount of compute resources allowed.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Requests describes the minimum amount of compute resources required.
                          If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                          otherwise to an implementation-defined value. Requests cannot exceed Limits.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                    type: object
                type: object
              source:
                description: |-
                  source is the git repository and the directory in it. A change restarts
                  the server and ends the runs that wait for approval.
                properties:
                  allowedRefs:
                    description: |-
                      allowedRefs are globs of the other refs that a call or a git range may
                      name, such as "agent/*". Whoever can push to one can run code as the plan
                      identity. With none, only ref is served.
                    items:
                      maxLength: 255
                      minLength: 1
                      type: string
                    maxItems: 32
                    type: array
                  externalDependencies:
                    description: |-
                      externalDependencies are globs, from the top of the repository, of the units
                      outside path whose outputs may be read. Such units are never run.
                    items:
                      maxLength: 1024
                      type: string
                    maxItems: 32
                    type: array
                  interval:
                    default: 1m
                    description: interval is how often ref is fetched. It is also
                      fetched when a run starts.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1s
                      rule: duration(self) >= duration('1s')
                  path:
                    description: |-
                      path is the server root: nothing outside it is listed or run, although a
                      configuration may read the whole repository. Defaults to the top.
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: must be relative to the top of the repository and hold
                        no '..'
                      rule: '!self.matches(''^/|(^|/)[.][.](/|$)'')'
                  ref:
                    default: main
                    description: ref is a branch, a tag or a full commit hash.
                    maxLength: 255
                    minLength: 1
                    type: string
                  secretRef:
                    description: |-
                      secretRef names a Secret with the keys username and password, or identity
                      and known_hosts, and optionally ca.crt. Leave it out for a public repository.
                    properties:
                      name:
                        description: name is the Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: |-
                      url is the repository's address: https://, http:// or ssh://. It may not
                      hold a password; use secretRef.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must start with https://, http:// or ssh:// and hold
                        no space; write git@host:path as ssh://git@host/path
                      rule: self.matches('^(https?|ssh)://\\S+$')
                    - message: must not hold credentials; put them in a Secret and
                        name it in secretRef
                      rule: '!self.matches(''^(https?://[^/]*|ssh://[^/]*:[^/]*)@'')'
                required:
                - url
                type: object
            required:
            - source
            type: object
          status:
            description: status is what the operator last saw.
            properties:
              capabilities:
                description: capabilities lists those in force, grants included, separated
                  by commas.
                type: string
              conditions:
                description: conditions are Ready and Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: observedGeneration is the generation that the conditions
                  describe.
                format: int64
                type: integer
              serverPod:
                description: serverPod names the pod that answers, so that connecting
                  needs no right to list pods.
                type: string
              shortCommit:
                description: shortCommit is the start of source.commit.
                type: string
              source:
                description: source is the server's report of its latest fetch.
                properties:
                  commit:
                    description: commit is what the server serves. After a failed
                      fetch it is the last good one.
                    pattern: ^([0-9a-f]{40}|[0-9a-f]{64})$
                    type: string
                  message:
                    description: message says what failed.
                    maxLength: 2048
                    type: string
                  reason:
                    description: reason is set when the fetch failed.
                    pattern: ^[A-Za-z]{1,64}$
                    type: string
                  specHash:
                    description: specHash identifies the spec.source that was fetched.
                    type: string
                required:
                - specHash
                type: object
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must have at most 36 characters and no dot, because Services
            and Jobs are named after it
          rule: self.metadata.name.size() <= 36 && !self.metadata.name.contains('.')
    served: true
    storage: true
    subresources:
      status: {}
