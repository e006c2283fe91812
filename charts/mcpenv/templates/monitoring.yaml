{{- if and .Values.metrics.enabled .Values.metrics.monitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: mcpenv-operator
  namespace: {{ .Release.Namespace }}
  labels: {{ toJson .Values.metrics.monitor.labels }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: mcpenv-operator
  podMetricsEndpoints:
  # The label "namespace" is the environment's, not the operator's.
  - {port: metrics, honorLabels: true}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: mcpenv
  namespace: {{ .Release.Namespace }}
  labels: {{ toJson .Values.metrics.monitor.labels }}
spec:
  {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
