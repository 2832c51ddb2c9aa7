{{- if eq .Values.certificates.source "cert-manager" }}
{{- $values := .Values.certificates }}
{{- /* `make manifests` writes this file from cert-manager's Go types. */}}
{{- range .Files.Get "generated/cert-manager.yaml" | fromYamlArray }}
{{- $isLeaf := eq .metadata.name (include "atmostone.secretName" $) }}
{{- if or $isLeaf (not $values.issuerRef) }}
{{- $_ := set .metadata "namespace" $.Release.Namespace }}
{{- $_ := set .metadata "labels" (include "atmostone.labels" $ | fromYaml) }}
{{- if $isLeaf }}
{{- $_ := set .spec "dnsNames" (list (printf "atmostone.%s.svc" $.Release.Namespace)) }}
{{- $_ := set .spec "duration" $values.leafLifetime }}
{{- $_ := set .spec "issuerRef" ($values.issuerRef | default .spec.issuerRef) }}
{{- else if eq .kind "Certificate" }}
{{- $_ := set .spec "duration" $values.caLifetime }}
{{- end }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
