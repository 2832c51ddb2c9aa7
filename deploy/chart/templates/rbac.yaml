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
    resources: [pods, nodes, namespaces, persistentvolumeclaims, persistentvolumes]
    verbs: [get, list]
  - apiGroups: [apps, apps.kruise.io]
    resources: [statefulsets]
    verbs: [get, list]
  - apiGroups: [postgresql.cnpg.io]
    resources: [clusters]
    verbs: [get]
  # Data owners whose claims are known by a label, and disks. When their CRD or namespace is deleted, the guard lists their metadata.
  {{- $owners := .Files.Get "generated/data-owners.yaml" | fromYamlArray }}
  {{- range dig "disks" "extraDataOwners" list (.Values.config | default dict) }}
  {{- if .claims }}
  {{- $owners = append $owners .resource }}
  {{- end }}
  {{- end }}
  {{- range $owners }}
  {{- $name := splitn "." 2 . }}
  - apiGroups: [{{ $name._1 }}]
    resources: [{{ $name._0 }}]
    verbs: [list]
  {{- end }}
  {{- if include "atmostone.trash" . }}
  # The trash. The ValidatingAdmissionPolicy atmostone bounds this right.
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [patch]
  {{- end }}
  # The record. A kubelet's Events show which pods ran twice.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch, list]
  # Its own registration, within the policy atmostone-registration. Without create, the off switch stays off.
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
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [atmostone-history]
    verbs: [get, update]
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
