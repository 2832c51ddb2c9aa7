# Every key of 0.2.0, none at its default.
mode: &mild warn
rules:
  force-delete: enforce
  volume: audit # for now
namespaceModeFloor: *mild
exemptNamespaces: [kube-system, 2024]
members:
  owners: [apps/StatefulSet]
  extraOwners: [example.com/Quorum, apps/StatefulSet]
  labels: [example.com/identity]
  extraLabels: [tier=db]
automation: ["system:*"]
extraAutomation: [ci]
people: ["system:serviceaccount:ui:*"]
extraPeople: [portal]
presets: {medik8s: false, elastic: false, cloudnativepg: false, longhorn: false, piraeus: true}
trusted:
  - user: fencer
    nodeStates: [Any]
  - user: suspender
    nodeStates: [Ready]
acknowledgementTTL: 1h30m
denyAutomatedZeroGrace: true
witness: false
disks:
  extraDataOwners: [{resource: queues.example.com, kind: Queue, claims: "queue=${name}"}]
  extraOperators: [resizer]
failClosed: [node-delete, claim-delete, protected-claim-delete]
requireReason: true
contact: "#storage-oncall"
power:
  prometheus: {url: "https://prometheus.example.com", selector: 'power{node="${node}"}', maxAge: 3m, caFile: /ca, tokenFile: /token}
  requireShutdownTaint: true
