{{- /*
Helm takes the operator's rights away before the operator can lift its last gates, so this Job does
that first. It runs on an uninstall, and on an upgrade that turns directing off. A release without
replicas may have no image. `helm template` leaves it out, since kubectl would run it at once.
*/}}
{{- if and .Values.replicas (lookup "v1" "Namespace" "" "kube-system") }}
{{- $directing := include "descheduler.directingVersion" . }}
{{- $parameter := and .Release.IsUpgrade (lookup "node.k8s.io/v1" "RuntimeClass" "" "directing.descheduler.io") }}
{{- $wasOurs := and $parameter (eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $parameter) .Release.Name) }}
{{- if or $directing $wasOurs }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "descheduler.name" . | trunc 55 | trimSuffix "-" }}-release
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "descheduler.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: {{ $directing | empty | ternary "pre-upgrade" "pre-delete" }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  activeDeadlineSeconds: 120
  template:
    metadata:
      labels: {{ toJson .Values.podLabels }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      restartPolicy: OnFailure
      serviceAccountName: {{ include "descheduler.name" . }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      containers:
        - name: release
          image: {{ include "descheduler.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [release-pods, --stop-directing]
          resources: {{ toJson .Values.resources }}
          securityContext: {{ toJson .Values.securityContext }}
      {{- include "descheduler.placement" . | nindent 6 }}
{{- end }}
{{- end }}
