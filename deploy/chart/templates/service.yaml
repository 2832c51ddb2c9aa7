apiVersion: v1
kind: Service
metadata:
  name: atmostone
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "atmostone.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "atmostone.selectorLabels" . | nindent 4 }}
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
      appProtocol: https
    - name: metrics
      port: 8080
      targetPort: metrics
      appProtocol: http
