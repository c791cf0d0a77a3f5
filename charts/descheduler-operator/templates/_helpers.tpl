{{- define "descheduler.name" -}}
{{- $long := printf "%s-%s" .Release.Name .Chart.Name -}}
{{- contains .Chart.Name .Release.Name | ternary .Release.Name $long | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "descheduler.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "descheduler.labels" -}}
{{ include "descheduler.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Of a namespaced object. It ends in the labels, so that more can follow. */}}
{{- define "descheduler.metadata" -}}
name: {{ include "descheduler.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "descheduler.labels" . | nindent 2 }}
{{- end }}

{{- define "descheduler.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "descheduler.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
