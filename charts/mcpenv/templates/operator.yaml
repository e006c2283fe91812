{{- $image := printf "%s:%s" (required "set image.repository to where you pushed the image" .Values.image.repository) (toString (.Values.image.tag | default .Chart.AppVersion)) -}}
# The names are fixed because a cluster has one operator: the admission policies name its ServiceAccount.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mcpenv-operator
  namespace: {{ .Release.Namespace }}
  labels:
    app.kubernetes.io/name: mcpenv-operator
spec:
  # The store is a volume, and one apply at a time rests on there being one controller.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: mcpenv-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: mcpenv-operator
    spec:
      serviceAccountName: mcpenv-operator
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: operator
        image: {{ $image | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        command: [/usr/local/bin/mcpenv-operator]
        args:
        - {{ printf "--image=%s" $image | quote }}
        - --image-pull-policy={{ .Values.image.pullPolicy }}
        - --broker-url=https://mcpenv-broker.{{ .Release.Namespace }}.svc
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        ports:
        - {name: broker, containerPort: 8443}
        - {name: health, containerPort: 8081}
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 2
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          initialDelaySeconds: 15
          timeoutSeconds: 5
        resources:
          {{- toYaml .Values.resources | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - {name: store, mountPath: /var/lib/mcpenv, subPath: store}
      volumes:
      - name: store
        persistentVolumeClaim:
          claimName: mcpenv-store
---
apiVersion: v1
kind: Service
metadata:
  name: mcpenv-broker
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    app.kubernetes.io/name: mcpenv-operator
  ports:
  - {name: https, port: 443, targetPort: broker}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: mcpenv-store
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.store.storageClassName }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.store.size | quote }}
