apiVersion: mcpenv.dev/v1alpha1
kind: McpEnvironment
metadata:
  name: staging
spec:
  source:
    url: https://git.example.com/infra.git
    ref: main
    path: live/staging
    secretRef: {name: infra-git}
  capabilities: [exec, env, apply]
  allowedCommands: ["git describe --tags"]
  env:
  - {name: AWS_REGION, value: eu-west-1}
  identities:
    plan:
      envFrom: [{secretRef: {name: staging-read}}]
    apply:
      envFrom: [{secretRef: {name: staging-write}}]
