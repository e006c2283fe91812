apiVersion: v2
name: mcpenv
description: One scoped MCP server per infrastructure environment, which applies only what a person approved
type: application
version: 0.1.0
appVersion: 0.1.0
# ValidatingAdmissionPolicy, and field selectors on custom resources.
kubeVersion: ">=1.31.0-0"
