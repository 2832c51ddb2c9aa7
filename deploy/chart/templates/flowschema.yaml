# A caller holds a seat in the API server while it waits for the guard. At a shared priority level,
# a burst of callers takes every seat, and the reads for their decisions starve.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: atmostone
  labels:
    {{- include "atmostone.labels" . | nindent 4 }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 10
    # A seat that was lent takes up to 10 s to come back, and a review has 4.
    lendablePercent: 0
    limitResponse:
      type: Queue
      queuing: {queues: 1, handSize: 1, queueLengthLimit: 1000}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: atmostone
  labels:
    {{- include "atmostone.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration:
    name: atmostone
  # Ahead of the schemas for service accounts, that for kube-system included.
  matchingPrecedence: 850
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: atmostone
            namespace: {{ .Release.Namespace | quote }}
      # What a review waits for. Events and the history's writes must not hold that up.
      resourceRules:
        - {verbs: [get, list], apiGroups: ["*"], resources: ["*"], clusterScope: true, namespaces: ["*"]}
        - {verbs: [patch], apiGroups: [""], resources: [persistentvolumes], clusterScope: true}
