{{/* Rules that span several values, where the schema's message would not say what to do. */}}
{{- define "atmostone.validate" -}}
{{- with .Values -}}
{{- if and .hostNetwork (eq (int .ports.webhook) 10250) -}}
{{ fail "hostNetwork: the kubelet has port 10250 on every node, so set ports.webhook to a free port, such as 9443" }}
{{- end -}}
{{- if eq (int .ports.webhook) (int .ports.metrics) -}}
{{ fail "ports.webhook and ports.metrics must differ" }}
{{- end -}}
{{- if and (eq .certificates.source "secret") (not .certificates.secretName) -}}
{{ fail "certificates.source=secret needs certificates.secretName" }}
{{- end -}}
{{- if and .certificates.secretName (ne .certificates.source "secret") -}}
{{ fail "certificates.secretName is used only with certificates.source=secret" }}
{{- end -}}
{{- if and .certificates.issuerRef (ne .certificates.source "cert-manager") -}}
{{ fail "certificates.issuerRef is used only with certificates.source=cert-manager" }}
{{- end -}}
{{- if and .registration.external (eq .certificates.source "self-managed") -}}
{{ fail "registration.external needs certificates.source=cert-manager or secret: nobody would register a self-managed CA" }}
{{- end -}}
{{- if and .registration.external (not .registration.enabled) -}}
{{ fail "registration.enabled=false cannot turn off an external registration: delete the ValidatingWebhookConfiguration atmostone where you apply it" }}
{{- end -}}
{{- if and .clientVerification.names (not .clientVerification.ca) -}}
{{ fail "clientVerification.names needs clientVerification.ca" }}
{{- end -}}
{{- end -}}
{{- end }}
