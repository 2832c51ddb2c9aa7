# Every option that goes with self-managed certificates. The values are odd, so that they can be found in the manifests.
config:
  mode: warn
  rules: {force-delete: enforce, finalizer: audit, zero-grace: warn, node: enforce, volume: audit, fence: warn}
  namespaceModeFloor: warn
  exemptNamespaces: [my-exempt]
  members: {owners: [my.example/Owner], extraOwners: [my.example/Extra], labels: [my-label], extraLabels: [my-extra=label]}
  automation: ["system:*"]
  extraAutomation: [my-robot]
  people: [my-dashboard]
  extraPeople: [my-portal]
  presets: {medik8s: false, elastic: false, cloudnativepg: false, longhorn: true, piraeus: true}
  trusted: [{user: my-fencer, nodeStates: [Ready, NotReady, Unreachable, Any]}]
  acknowledgementTTL: 1h31m
  denyAutomatedZeroGrace: true
  witness: false
  disks: {extraDataOwners: [{resource: queues.my.example, kind: MyQueue, claims: "my-queue=${name}"}], extraOperators: [my-operator]}
  failClosed: [node-delete, claim-delete, protected-claim-delete]
  requireReason: true
  contact: my-contact
  power:
    prometheus: {url: "https://my-prometheus", selector: "my_power{node='${node}'}", maxAge: 181s, caFile: /etc/atmostone-power/ca, tokenFile: /etc/atmostone-power/token}
    requireShutdownTaint: true
power: {ca: {configMap: my-ca, key: my-ca-key}, token: {secret: my-token, key: my-token-key}}
image: {repository: registry.example/my-image, tag: my-tag, pullPolicy: Never}
imagePullSecrets: [{name: my-pull-secret}]
registration: {annotations: {a: my-registration-annotation}}
certificates: {caLifetime: 9001h, leafLifetime: 902h}
clientVerification: {ca: "-----BEGIN CERTIFICATE-----", names: [my-client]}
replicas: 4711
ports: {webhook: 19443, metrics: 19090}
hostNetwork: true
networkPolicy:
  enabled: true
  webhookFrom: [{ipBlock: {cidr: 192.0.2.0/28}}]
  metricsFrom: [{podSelector: {matchLabels: {app: my-scraper}}}]
resources: {requests: {cpu: 51m, memory: 65Mi}, limits: {memory: 193Mi}}
goMemLimit: 81MiB
syncInterval: 6001ms
canaryInterval: 31001ms
shutdownDelaySeconds: 3456
priorityClassName: my-priority
nodeSelector: {pool: my-pool}
tolerations: [{key: my-taint, operator: Exists}]
affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: my-affinity}]}}
topologySpreadConstraints: [{topologyKey: my-spread, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}]
podLabels: {a: my-pod-label}
podAnnotations: {a: my-pod-annotation}
extraArgs: [--pprof]
monitoring:
  serviceMonitor: {enabled: true, interval: 32001ms, labels: {a: my-monitor-label}}
  prometheusRule: {enabled: true, labels: {a: my-rule-label}, runbookURL: "https://wiki.example/my-runbook"}
  dashboard: {enabled: true, labels: {a: my-grafana-label}}
global: {a: my-global}
