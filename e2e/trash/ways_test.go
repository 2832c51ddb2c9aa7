//go:build e2e

package trash

import (
	"fmt"
	"strings"
)

// way is one way to lose the disk of the last pod of the set db. Its scripts have $NS, $PV, and $CHART with the set's manifest.
type way struct {
	name string
	// retention is the set's persistentVolumeClaimRetentionPolicy.
	retention string
	// moreReplicas come beside the first.
	moreReplicas int
	// given runs while the guard is well. The steps are what somebody types, and can be typed again.
	given, steps string
	// refused says that a guard which is well stops the steps, until the loss is acknowledged.
	refused bool
	// final steps would leave nothing to restore, so they must be refused whatever the guard's state.
	final bool
	// fromTrash means that the claim is already in the trash, and ofVolume that its volume goes too.
	fromTrash, ofVolume bool
	// byHand restores it with kubectl alone.
	byHand bool
}

const (
	whenDeleted, whenScaled = "whenDeleted: Delete", "whenScaled: Delete"

	k         = "kubectl -n $NS "
	del       = k + "delete --wait=false --ignore-not-found "
	asAccount = " --as-group=system:masters --as=system:serviceaccount:"
	asCI      = asAccount + "ci:deployer"
	dropSet   = k + "delete statefulset db --cascade=foreground; "
	// prune applies a manifest that no longer has the set or the claim.
	prune = k + "create configmap left --dry-run=client -o yaml | " + k + "apply --validate=false -f - --prune --all " +
		"--prune-allowlist=apps/v1/StatefulSet --prune-allowlist=core/v1/PersistentVolumeClaim"
	hold = dropSet + k + "patch pvc data-db-0 -p 'metadata: {finalizers: [example.com/hold]}'; " + del + "pvc data-db-0; " +
		k + `wait pvc/data-db-0 --timeout=3m --for='jsonpath={.metadata.finalizers[0]}=example.com/hold'`
	dropFinalizers = k + "patch pvc data-db-0 --type=merge -p 'metadata: {finalizers: null}'"
	intoTrash      = dropSet + k + "delete pvc data-db-0; kubectl wait pv/$PV --timeout=3m --for=jsonpath={.status.phase}=Released"
)

var ways = []way{
	{name: "namespace", steps: del + "namespace $NS", refused: true},
	{name: "namespace-by-ci", steps: del + "namespace $NS" + asCI},
	{name: "set", retention: whenDeleted, steps: del + "statefulset db"},
	{
		name: "helm-uninstall", retention: whenDeleted,
		given: "helm -n $NS install db $CHART --take-ownership --server-side=false --disable-openapi-validation", steps: "helm -n $NS uninstall db --debug",
	},
	{name: "replace", retention: whenDeleted, steps: k + "replace --force --validate=false -f $CHART/templates"},
	{name: "prune", retention: whenDeleted, steps: prune},
	{name: "scale-to-none", retention: whenScaled, steps: k + "scale statefulset db --replicas=0"},
	{name: "scale-3-to-2", retention: whenScaled, moreReplicas: 2, steps: k + "scale statefulset db --replicas=2"},
	{name: "autoscaler", retention: whenScaled, moreReplicas: 1, steps: k + "scale statefulset db --replicas=1" + asAccount + "kube-system:horizontal-pod-autoscaler"},
	{name: "claim-of-a-member", steps: del + "pvc/data-db-0 pod/db-0", refused: true},
	{name: "claim-by-an-operator", steps: del + "pvc/data-db-0 pod/db-0" + asAccount + "cnpg-system:cnpg-manager"},
	{name: "set-then-claim", given: dropSet, steps: del + "pvc data-db-0", byHand: true},
	{name: "all-and-claims", steps: del + "all,pvc --all"},
	{name: "collection", given: dropSet, steps: "kubectl delete --raw /api/v1/namespaces/$NS/persistentvolumeclaims"},
	{name: "ci", steps: del + "statefulset,pvc --all" + asCI},
	{
		name: "argo-cd", given: k + "get pvc/data-db-0 -o yaml | kubectl apply set-last-applied --create-annotation -f -",
		steps: prune + asAccount + "argocd:argocd-application-controller",
	},
	{name: "data-owner", given: ownedBy("postgresql.cnpg.io", "Cluster"), steps: del + "clusters.postgresql.cnpg.io db", refused: true},
	{name: "other-owner", given: ownedBy("example.com", "Store"), steps: del + "stores.example.com db"},
	{name: "crd", given: ownedBy("$NS.example.com", "Store"), steps: del + "crd stores.$NS.example.com"},
	{
		name: "label-removed", given: ownedBy("example.com", "Store") + "; kubectl label namespace $NS atmostone.io/protect=true",
		steps: del + "stores.example.com db; kubectl label namespace $NS atmostone.io/protect-",
	},
	{name: "finalizers", given: hold, steps: dropFinalizers, refused: true},
	{name: "finalizers-by-status", given: hold, steps: dropFinalizers + " --subresource=status" + asCI},
	{name: "unheld", given: dropSet + dropFinalizers + asCI, steps: del + "pvc data-db-0"},
	{name: "volume-first", given: dropSet, steps: del + "pv $PV; " + del + "pvc data-db-0", refused: true, ofVolume: true},
	{name: "claim-ref", steps: "kubectl patch pv $PV -p 'spec: {claimRef: {uid: mistyped}}'", refused: true, final: true},
	{
		name: "policy-in-the-trash", given: intoTrash, steps: "kubectl patch pv $PV -p 'spec: {persistentVolumeReclaimPolicy: Delete}'",
		fromTrash: true, refused: true, final: true,
	},
	{
		name: "saved-volume", given: "kubectl get pv $PV -o yaml >$CHART/saved; " + intoTrash + "; kubectl delete pv $PV" + asCI,
		steps: "kubectl create --validate=false -f $CHART/saved", fromTrash: true, refused: true, final: true, ofVolume: true,
	},
	{name: "volume-in-the-trash", given: intoTrash, steps: del + "pv $PV", fromTrash: true, refused: true, ofVolume: true},
}

// unprotected keeps claim protection from putting its finalizer back, for the way "unheld".
var unprotected = []string{`
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: unheld}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [persistentvolumeclaims]}]},
  validations: [{expression: '!request.namespace.endsWith("-unheld") || !request.userInfo.username.endsWith(":pvc-protection-controller")'}]}}`, `
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: unheld},
  spec: {policyName: unheld, validationActions: [Deny]}}`,
}

func (w way) set(namespace string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: StatefulSet
metadata: {namespace: %s, name: db}
spec:
  replicas: %d
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {%s}
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}]
`, namespace, 1+w.moreReplicas, w.retention)
}

func definition(group, kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.%[2]s},
  spec: {group: %[2]s, scope: Namespaced, names: {kind: %[3]s, plural: %[1]s},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, strings.ToLower(kind)+"s", group, kind)
}

// ownedBy is the script that gives the set and its claim to a new custom resource.
func ownedBy(group, kind string) string {
	return fmt.Sprintf(`uid=$(printf 'apiVersion: %%s/v1\nkind: %[2]s\nmetadata: {name: db}' %[1]s | `+k+`create --validate=false -f - -o jsonpath={.metadata.uid})
`+k+`patch statefulset/db pvc/data-db-0 -p "metadata: {ownerReferences: [{apiVersion: %[1]s/v1, kind: %[2]s, name: db, uid: $uid}]}"`, group, kind)
}
