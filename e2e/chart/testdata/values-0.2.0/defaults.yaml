# The defaults of 0.2.0.
config: {}
image:
  repository: localhost/atmostone
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
registration:
  enabled: true
  external: false
  aksAnnotation: true
  annotations: {}
certificates:
  source: self-managed
  caLifetime: 87600h
  leafLifetime: 2160h
  secretName: ""
  issuerRef: {}
clientVerification:
  ca: ""
  names: []
power:
  ca: {}
  token: {}
replicas: 2
podDisruptionBudget:
  enabled: true
ports:
  webhook: 10250
  metrics: 8080
hostNetwork: false
networkPolicy:
  enabled: false
  webhookFrom: []
  metricsFrom: []
resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 192Mi
goMemLimit: 80MiB
syncInterval: 5s
canaryInterval: 30s
shutdownDelaySeconds: 10
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
podLabels: {}
podAnnotations: {}
extraArgs: []
monitoring:
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
    runbookURL: ""
  dashboard:
    enabled: false
    labels: {}
