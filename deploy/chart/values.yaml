# The guard's configuration file: see docs/configuration.md. For example:
#   config: {mode: warn}
# A change replaces the pods.
config: {}

image:
  # No image is published. Build one with `make image` and push it to your registry.
  repository: localhost/atmostone
  # The default is the chart's appVersion.
  tag: ""
  # sha256:... It takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
# A list of {name: SECRET}.
imagePullSecrets: []

registration:
  # The off switch. Deleting the ValidatingWebhookConfiguration turns the guard off
  # at once, and the next `helm upgrade` or GitOps sync turns it on again. With
  # false, it stays off.
  enabled: true
  # With true, you apply the output of `atmostone registration` yourself, and the
  # server has no write access to it. It needs certificates that are not self-managed.
  external: false
  # Stops AKS from adding a namespaceSelector to the webhooks, with which an object whose
  # Namespace is gone could not be deleted. Other platforms ignore it.
  aksAnnotation: true
  # More annotations for the ValidatingWebhookConfiguration.
  annotations: {}

certificates:
  # self-managed, cert-manager or secret: see docs/install.md.
  source: self-managed
  # For self-managed and cert-manager. Each is renewed after two thirds of its life.
  # For cert-manager, the CA's must be at least three times the leaf's.
  caLifetime: 87600h
  leafLifetime: 2160h
  # For secret: a Secret in this namespace with tls.crt, tls.key and ca.crt, valid
  # for atmostone.NAMESPACE.svc.
  secretName: ""
  # For cert-manager: your own issuer, as {name, kind, group}, in place of the chart's CA.
  issuerRef: {}

# Accept only callers that show a client certificate. The API server must be set up
# to send one, which most managed clusters do not allow.
clientVerification:
  # The CAs, in PEM. Empty turns verification off.
  ca: ""
  # The common names to accept. Empty accepts any certificate under the CAs.
  names: []

# Files for config.power.prometheus, from this namespace: see docs/nodes.md.
power:
  # {secret: NAME, key: KEY} or {configMap: NAME, key: KEY}. It is mounted as /etc/atmostone-power/ca.
  ca: {}
  # {secret: NAME, key: KEY}. It is mounted as /etc/atmostone-power/token.
  token: {}

replicas: 2
# It holds the last ready replica until the other is ready again, so turn it off on one node.
podDisruptionBudget:
  enabled: true

ports:
  # Private GKE clusters and common EKS security groups let the control plane
  # reach only 443 and 10250.
  webhook: 10250
  metrics: 8080
# For a control plane that cannot reach pod addresses, as with an overlay network on
# EKS. The kubelet has 10250 there, so choose another webhook port. The namespace must
# be at the privileged Pod Security level, and replicas are replaced with no surge.
hostNetwork: false

# Admits callers to the two ports only, and allows all egress.
networkPolicy:
  enabled: false
  # NetworkPolicy peers. Empty admits any caller to that port.
  webhookFrom: []
  metricsFrom: []

# docs/performance.md has the measurements behind these.
resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 192Mi
# GOMEMLIMIT. Keep it well under the memory limit.
goMemLimit: 80MiB

# How often a replica reads its Secret and the registration.
syncInterval: 5s
# How often a replica checks that the API server reaches the guard.
canaryInterval: 30s
# How long a replica goes on serving after it is told to stop.
shutdownDelaySeconds: 10

# Worth setting, so that the guard finds room after a node is lost.
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Empty puts the replicas on different nodes, and in different zones where it can.
topologySpreadConstraints: []
podLabels: {}
podAnnotations: {}
# More flags of `atmostone serve`, such as --pprof.
extraArgs: []

# The first two need the Prometheus Operator's CRDs: see docs/monitoring.md.
monitoring:
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
    # Where your copy of docs/alerts.md is, for the alerts' runbook links.
    runbookURL: ""
  # A ConfigMap with the label grafana_dashboard=1, unless you give labels.
  dashboard:
    enabled: false
    labels: {}
