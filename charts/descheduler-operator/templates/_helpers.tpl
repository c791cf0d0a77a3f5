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

{{/*
The API version of MutatingAdmissionPolicy, if directing is allowed and the cluster has one.
`helm template` knows no kinds unless it is told, so there the cluster's version decides.
*/}}
{{- define "descheduler.directingVersion" -}}
{{- if .Values.allow.directing }}
{{- $served := "" }}
{{- $apis := .Capabilities.APIVersions }}
{{- range list "v1alpha1" "v1beta1" "v1" }}
{{- if $apis.Has (printf "admissionregistration.k8s.io/%s/MutatingAdmissionPolicy" .) }}
{{- $served = . }}
{{- end }}
{{- end }}
{{- if and (not ($apis.Has "v1/Pod")) (semverCompare ">=1.36.0-0" .Capabilities.KubeVersion.Version) }}
{{- $served = "v1" }}
{{- end }}
{{- with $served }}admissionregistration.k8s.io/{{ . }}{{ end }}
{{- end }}
{{- end }}

{{- define "descheduler.image" -}}
{{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
{{- end }}

{{/* The fields of a pod's spec that values pass on as they are. */}}
{{- define "descheduler.placement" -}}
{{- range $key, $value := pick .Values "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}
