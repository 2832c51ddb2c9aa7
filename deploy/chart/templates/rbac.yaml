apiVersion: v1
kind: ServiceAccount
metadata:
  name: atmostone
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "atmostone.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: atmostone
  labels:
    {{- include "atmostone.labels" . | nindent 4 }}
rules:
  # The evidence for a decision.
  - apiGroups: [""]
    resources: [pods, nodes, persistentvolumeclaims]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [namespaces, persistentvolumes]
    verbs: [get]
  - apiGroups: [apps, apps.kruise.io]
    resources: [statefulsets]
    verbs: [get, list]
  - apiGroups: [postgresql.cnpg.io]
    resources: [clusters]
    verbs: [get]
  # The record of it.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  # Its own registration. Without create, the off switch stays off.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [atmostone]
    verbs: [get{{ if not .Values.registration.external }}, patch{{ end }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: atmostone
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "atmostone.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "atmostone.secretName" . | quote }}]
    {{- if eq .Values.certificates.source "self-managed" }}
    # With a name, create allows only a server-side apply of that one Secret.
    verbs: [get, update, patch, create]
    {{- else }}
    verbs: [get]
    {{- end }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [atmostone-canary]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: atmostone-leases
  namespace: kube-node-lease
  labels:
    {{- include "atmostone.labels" . | nindent 4 }}
rules:
  # A node's Lease shows its silence before its condition does.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get]
{{- range list
  (dict "kind" "ClusterRole" "name" "atmostone")
  (dict "kind" "Role" "name" "atmostone" "namespace" .Release.Namespace)
  (dict "kind" "Role" "name" "atmostone-leases" "namespace" "kube-node-lease") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "atmostone.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    name: atmostone
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
