apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "descheduler.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "descheduler.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "descheduler.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "descheduler.name" . }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: operator
          image: {{ include "descheduler.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - operator
            - --bind-address=0.0.0.0
            - --port={{ .Values.port }}
            - --logging-format={{ .Values.logging.format }}
            - --v={{ .Values.logging.verbosity }}
            {{- if .Values.allow.steering }}
            - --allow-steering
            {{- end }}
            {{- if .Values.allow.replaceFirst }}
            - --allow-replace-first
            {{- end }}
            {{- if .Values.allow.directing }}
            - --allow-directing
            {{- end }}
            {{- if .Values.allow.dryRunCreation }}
            - --allow-dry-run-creation
            {{- end }}
            {{- with .Values.maxInFlight }}
            - --max-in-flight={{ . }}
            {{- end }}
            {{- with .Values.historyRetention }}
            - --history-retention={{ . }}
            {{- end }}
            {{- range .Values.secretNamespaces }}
            - --secret-namespace={{ . }}
            {{- end }}
            {{- range .Values.tokenUrls }}
            - {{ print "--token-url=" . | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ .Values.port }}}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          {{- with .Values.extraVolumeMounts }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "descheduler.selector" . | nindent 14 }}
      {{- with .Values.extraVolumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- include "descheduler.placement" . | nindent 6 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "descheduler.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "descheduler.selector" . | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "descheduler.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # the metrics of a replica that is not ready matter most
  selector:
    {{- include "descheduler.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .Values.port }}, targetPort: metrics}
