# The image of the operator, the servers and the Jobs. None is published: build the Dockerfile and push it.
image:
  repository: ""
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# The volume for plans, logs and rescued states. It survives an uninstall.
store:
  size: 10Gi
  # Defaults to the cluster's default class.
  storageClassName: ""

# The operator's own.
resources:
  requests: {cpu: 50m, memory: 128Mi}
