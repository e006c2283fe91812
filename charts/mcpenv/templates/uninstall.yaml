# An apply needs the operator to hand in its result, and to rescue a state that it could not push.
apiVersion: batch/v1
kind: Job
metadata:
  name: mcpenv-drain
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  template:
    metadata:
      labels: {{ toJson .Values.podLabels }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "mcpenv.pod" . | nindent 6 }}
      restartPolicy: OnFailure
      containers:
      - name: drain
        {{- include "mcpenv.container" . | nindent 8 }}
        args: [drain, "--namespace={{ .Release.Namespace }}", "--watch-namespaces={{ join "," .Values.watchNamespaces }}"]
