{{- /* Helm never upgrades what is in a chart's crds folder, so these are templates. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "files/descheduler*.yaml" }}
---
{{ $.Files.Get $path }}
{{- end }}
{{- /* Policies outlive the release, so what guards them against misspelt keys does too. */}}
{{- range .Files.Get "files/admission.yaml" | splitList "\n---\n" }}
{{- with fromYaml . }}
---
{{ dict "helm.sh/resource-policy" "keep" | dict "annotations" | dict "metadata" | merge . | toYaml }}
{{- end }}
{{- end }}
{{- end }}
