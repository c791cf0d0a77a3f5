{{- /*
Helm cannot install a CRD and objects of its kind in one step. So on a first install a hook creates
the policies, marked as the release's own, and the next upgrade adopts them. Until then Helm would
not delete them, so more hooks do that. `helm template` sees no cluster, and renders plain policies.

Helm 4's server-side apply changes a policy as it adopts it. Helm 3 and client-side apply do not,
so there a changed policy is made anew, and an annotation carries its totals and back-offs over.
*/}}
{{- $served := .Capabilities.APIVersions.Has "descheduler.io/v1beta1" }}
{{- $first := and .Values.policies .Release.IsInstall (not $served) (lookup "v1" "Namespace" "" "kube-system") }}
{{- $mark := "descheduler.io/installed-spec" }}
{{- $carried := dict }}

{{- if and $served .Release.IsUpgrade }}
{{- range (lookup "descheduler.io/v1beta1" "DeschedulerPolicy" "" "").items }}
{{- $notes := .metadata.annotations | default dict }}
{{- $wanted := get $.Values.policies .metadata.name }}
{{- $ours := and (eq (get $notes "meta.helm.sh/release-name") $.Release.Name) (eq (get $notes "meta.helm.sh/release-namespace") $.Release.Namespace) }}
{{- $outdated := and $ours (hasKey $notes $mark) (ne (get $notes $mark) (toJson $wanted | sha256sum)) }}
{{- $inPlace := false }}
{{- range .metadata.managedFields }}
{{- if and (eq .operation "Apply") (dig "f:metadata" "f:annotations" (print "f:" $mark) nil .fieldsV1 | kindIs "map") }}
{{- $inPlace = and (kindIs "map" $wanted) (semverCompare ">=4.0.0-0" $.Capabilities.HelmVersion.Version) }}
{{- end }}
{{- end }}
{{- if and $outdated (not $inPlace) }}
{{- $_ := set $carried .metadata.name (pick (.status | default dict) "totalEvicted" "backoffs") }}
{{ include "descheduler.removal" (list "pre-upgrade" .metadata.name .spec) }}
{{- end }}
{{- end }}
{{- end }}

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
  {{- else if get $carried $name }}
  annotations:
    descheduler.io/former-status: {{ get $carried $name | toJson | quote }}
  {{- end }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- if $first }}
{{ include "descheduler.removal" (list "pre-delete" $name $spec) }}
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
  # Helm drops this, as a policy has no namespace. It tells a post-renderer that this is no duplicate.
  namespace: {{ index . 0 }}
  annotations:
    helm.sh/hook: {{ index . 0 }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  {{- index . 2 | merge (dict "suspend" true) | toYaml | nindent 2 }}
{{- end }}
