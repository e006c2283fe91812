# Example alerts, as a Prometheus rule file. Every replica reports the same state, hence each max.
groups:
- name: mcpenv
  rules:
  - alert: McpenvOperatorDown
    expr: absent(mcpenv_audit_backlog)
    for: 10m
    labels: {severity: critical}
    annotations: {summary: "No mcpenv operator answers, so no call is served and no run moves on"}
  - alert: McpenvStoreFailing
    expr: min_over_time(mcpenv_audit_backlog[10m]) > 100 or sum without (route) (rate(mcpenv_broker_failures_total[5m])) > 0
    for: 10m
    labels: {severity: critical}
    annotations: {summary: "The mcpenv operator cannot write to its store or the API server; see its log"}
  - alert: McpenvApplyInterrupted
    expr: time() - max by (namespace, environment) (mcpenv_run_last_end_timestamp_seconds{phase="Interrupted"}) < 3600
    labels: {severity: critical}
    annotations: {summary: "An apply of {{ $labels.namespace }}/{{ $labels.environment }} was lost; its state may be locked and incomplete"}
  - alert: McpenvApplyFailed
    expr: time() - max by (namespace, environment) (mcpenv_run_last_end_timestamp_seconds{operation=~"Apply|Destroy", phase="Failed"}) < 3600
    labels: {severity: warning}
    annotations: {summary: "An apply or destroy of {{ $labels.namespace }}/{{ $labels.environment }} failed"}
  - alert: McpenvEnvironmentNotReady
    expr: max by (namespace, environment) (mcpenv_environment_condition{type="Ready", status="False", reason!="Suspended"})
    for: 15m
    labels: {severity: warning}
    annotations: {summary: "Run: kubectl mcpenv doctor {{ $labels.environment }} -n {{ $labels.namespace }}"}
  - alert: McpenvDrifted
    expr: max by (namespace, environment) (mcpenv_environment_condition{type="Drifted", status!="False"})
    for: 1h
    labels: {severity: warning}
    annotations: {summary: "{{ $labels.namespace }}/{{ $labels.environment }} differs from its repository, or could not be planned"}
  - alert: McpenvRunStuck
    expr: max by (namespace, environment, phase) (mcpenv_run_oldest_seconds) > 4 * 3600
    labels: {severity: warning}
    annotations: {summary: "A run of {{ $labels.namespace }}/{{ $labels.environment }} is still {{ $labels.phase }} after 4 hours"}
