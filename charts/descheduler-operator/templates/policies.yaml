{{- /*
Helm cannot install a CRD and objects of its kind in one step. So on a first install a hook creates
the policies, marked as the release's own, and the next upgrade adopts them. Until then Helm would
neither change nor delete them, so hooks clear away those that an upgrade changes or drops.
`helm template` sees no cluster, and renders plain policies.
*/}}
{{- $served := .Capabilities.APIVersions.Has "descheduler.io/v1beta1" }}
{{- $first := and .Values.policies .Release.IsInstall (not $served) (lookup "v1" "Namespace" "" "kube-system") }}
{{- $mark := "descheduler.io/installed-spec" }}

{{- range $name, $spec := .Values.policies }}
{{- if kindIs "map" $spec }}
---
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "descheduler.labels" $ | nindent 4 }}
  {{- if $first }}
  annotations:
    helm.sh/hook: post-install,post-rollback
    meta.helm.sh/release-name: {{ quote $.Release.Name }}
    meta.helm.sh/release-namespace: {{ quote $.Release.Namespace }}
    {{ $mark }}: {{ toJson $spec | sha256sum | quote }}
  {{- end }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- if $first }}
{{ include "descheduler.removal" (list "pre-delete" $name $spec) }}
{{- end }}
{{- end }}
{{- end }}

{{- if and $served .Release.IsUpgrade }}
{{- range (lookup "descheduler.io/v1beta1" "DeschedulerPolicy" "" "").items }}
{{- $notes := .metadata.annotations | default dict }}
{{- $ours := and (eq (get $notes "meta.helm.sh/release-name") $.Release.Name) (eq (get $notes "meta.helm.sh/release-namespace") $.Release.Namespace) }}
{{- if and $ours (hasKey $notes $mark) (ne (get $notes $mark) (get $.Values.policies .metadata.name | toJson | sha256sum)) }}
{{ include "descheduler.removal" (list "pre-upgrade" .metadata.name .spec) }}
{{- end }}
{{- end }}
{{- end }}

{{- /* Takes a hook, a name and a spec. Helm puts this in the policy's place, then deletes it. */}}
{{- define "descheduler.removal" -}}
---
apiVersion: descheduler.io/v1beta1
kind: DeschedulerPolicy
metadata:
  name: {{ index . 1 | quote }}
  annotations:
    helm.sh/hook: {{ index . 0 }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  {{- index . 2 | merge (dict "suspend" true) | toYaml | nindent 2 }}
{{- end }}
