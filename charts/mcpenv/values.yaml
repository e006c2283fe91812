# The image of the operator, the servers and the Jobs. None is published: build the Dockerfile and push it.
image:
  repository: ""
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets, which must exist in this namespace and in each environment's.
  pullSecrets: []

# Where plans, logs, rescued states and the audit log are kept. It survives an uninstall.
store:
  # A bucket: s3://, gs:// or azblob://. Without it, the store is a volume.
  url: ""
  size: 10Gi
  # Defaults to the cluster's default class.
  storageClassName: ""

# More than one needs store.url. All answer pods, and the leader runs the controllers.
replicas: 1

# The only namespaces that the operator serves and has rights in. They must exist. Empty means all.
watchNamespaces: []

# For the operator and for every environment that names none.
proxy:
  url: ""
  noProxy: []
# Private certificate authorities, in PEM, for the operator and every environment.
caBundle: ""

audit:
  # 400 days. 0s keeps the records for ever.
  retention: 9600h

metrics:
  # Serves /metrics on port 8080 of the operator's pods, without authentication.
  enabled: true
  # Adds a PodMonitor and a PrometheusRule with these labels. It needs the Prometheus Operator's CRDs.
  monitor:
    enabled: false
    labels: {}

# The rest is the operator's own.
resources:
  requests: {cpu: 50m, memory: 128Mi}
# For a bucket's credentials.
env: []
envFrom: []
serviceAccountAnnotations: {}
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
