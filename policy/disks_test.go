package policy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
)

func labelled[T metav1.Object](object T, key, value string) T {
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{key: value}))
	return object
}

func protect[T metav1.Object](object T) T { return labelled(object, disks.ProtectLabel, "true") }

func protecting(objects ...metav1.Object) world {
	return world{objects: append(objects, protect(namespace()))}
}

func lossAcked[T metav1.Object](object T, age time.Duration) T {
	return ackedWith(object, policy.DataLoss.Key(), "kubectl-annotate", age)
}

func ownedBy[T metav1.Object](object T, owner metav1.Object) T {
	ref := kinds.RefTo(owner)
	object.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: ref.APIVersion, Kind: ref.Kind, Name: ref.Name, UID: ref.UID, Controller: new(true)}})
	return object
}

func custom(apiVersion, kind string, finalizers ...string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiVersion, Kind: kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "pg", UID: "custom-uid", Finalizers: finalizers},
	}
}

func crd(name string) *kinds.CustomResourceDefinition {
	return edit(&kinds.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: name}})
}

func deletesWhenScaled(replicas int32) *appsv1.StatefulSet {
	return set(func(s *appsv1.StatefulSet) {
		s.Spec.Replicas = &replicas
		s.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenScaled: "Delete"}
	})
}

func scale(from, to int32) policy.Request {
	at := func(replicas int32) *autoscalingv1.Scale {
		return &autoscalingv1.Scale{ObjectMeta: set().ObjectMeta, Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
	}
	return update(at(from), at(to))
}

func attachment() *storagev1.VolumeAttachment {
	return edit(&storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: "csi-1"}, Spec: storagev1.VolumeAttachmentSpec{
		NodeName: "n7", Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new("pv-1")},
	}})
}

func released(v *corev1.PersistentVolume) { v.Status.Phase = corev1.VolumeReleased }

func manyDisks(n int) (all []metav1.Object) {
	for i := range n {
		name := fmt.Sprint("data-pg-", i)
		all = append(all, volume(func(v *corev1.PersistentVolume) { v.Name, v.Spec.ClaimRef.Name = name, name }),
			ownedBy(claim(func(c *corev1.PersistentVolumeClaim) { c.Name, c.Spec.VolumeName = name, name }), set()))
	}
	return all
}

func diskExamples() []example {
	owned, crunchy := ownedBy(claim(), set()), custom("postgres-operator.crunchydata.com/v1beta1", "PostgresCluster")
	safe := protecting(owned, volume(), deletesWhenScaled(1), pod(), silentNode())
	return append([]example{
		{"claim of no member", with(volume()), remove(claim()), policy.Warn},
		{"protected claim", safe, remove(claim()), policy.Deny},
		{"protected claim, by a deploy tool", safe, by(flux, remove(claim())), policy.Deny},
		{"the same, its namespace unreadable", safe.failing(kinds.Namespace.One), by(flux, remove(claim())), policy.Deny},
		{"protected namespace", safe, by(controller, remove(protect(namespace()))), policy.Deny},
		{"protected namespace, acknowledged", safe, remove(lossAcked(protect(namespace()), 0)), policy.Warn},
		{"protected namespace, claims unreadable", safe.failing(kinds.Claim.All), remove(protect(namespace())), policy.Deny},
		{"protected namespace, volumes unreadable", safe.failing(kinds.Volume.One), remove(protect(namespace())), policy.Deny},
		{"set", with(owned, volume(), set()), remove(set()), policy.Warn},
		{"protected set", protecting(manyDisks(3)...), remove(set()), policy.Deny},
		{"protected set, expired", protecting(lossAcked(ownedBy(claim(), set()), 2*time.Hour), volume()), remove(set()), policy.Deny},
		{"protected set with many claims", protecting(manyDisks(2000)...), remove(set()), policy.Deny},
		{"custom resource, through a set", protecting(owned, volume(), ownedBy(set(), crunchy)), remove(crunchy), policy.Deny},
		{"its CRD", protecting(ownedBy(claim(), crunchy), volume()), remove(crd("postgresclusters.postgres-operator.crunchydata.com")), policy.Deny},
		{"scaled to 0", safe, by(controller, scale(1, 0)), policy.Deny},
		{"scaled down", protecting(manyDisks(3)...), update(deletesWhenScaled(3), deletesWhenScaled(1)), policy.Deny},
		{"scaled down, nothing readable", safe.failing(kinds.Facts()...), scale(3, 2), policy.Deny},
		{"claimRef", with(claim(), set()), update(volume(), volume(unbound)), policy.Deny},
		{"claimRef that names no claim", with(claim()), by(flux, update(volume(), volume(renamed))), policy.Deny},
		{"protected volume", safe, remove(volume(retained)), policy.Deny},
		{"released volume", with(), update(volume(retained, released), volume(released)), policy.Deny},
		{"in the trash, to Delete", with(), update(trashed(time.Hour), trashed(time.Hour, toDelete)), policy.Deny},
		{"in the trash, deleted", with(), remove(trashed(time.Hour)), policy.Deny},
		{"in the trash, to Retain", with(), update(trashed(time.Hour), trashed(time.Hour)), policy.Warn},
		{"scaled to 0, the set unreadable", with(protect(claim()), volume()).failing(kinds.Set.One), by(controller, scale(1, 0)), policy.Deny},
		{"attachment", safe, remove(attachment()), policy.Deny},
		{"label removed", with(), update(protect(namespace()), namespace()), policy.Warn},
		{"label misspelt", with(), update(namespace(), labelled(labelled(namespace(), disks.ProtectLabel, "yes"), "atmostone.io/mode.volumes", "warn")), policy.Warn},
	}, storageExamples()...)
}

func TestWhatGoesWithAnOwner(t *testing.T) {
	zalando, percona := custom("acid.zalan.do/v1", "postgresql"), "psmdb.percona.com/v1"
	ofZalando, ofPercona := labelled(claim(), "cluster-name", "pg"), labelled(claim(), "app.kubernetes.io/instance", "pg")
	propagating := func(how metav1.DeletionPropagation, object metav1.Object) policy.Request {
		r := remove(object)
		r.Propagation = how
		return r
	}
	orphaning := set(func(s *appsv1.StatefulSet) { s.Finalizers = []string{metav1.FinalizerOrphanDependents} })
	stopping := set(func(s *appsv1.StatefulSet) { s.Spec.Replicas, s.Status.Replicas = new(int32), 1 })
	moved := deletesWhenScaled(1)
	moved.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 1}
	for name, tc := range map[string]struct {
		claim   *corev1.PersistentVolumeClaim
		request policy.Request
		want    policy.Outcome
	}{
		"a claim that the set only names":        {claim(), remove(set()), policy.Admit},
		"orphaned by the option":                 {ownedBy(claim(), set()), propagating("Orphan", set()), policy.Admit},
		"orphaned by the finalizer":              {ownedBy(claim(), set()), remove(orphaning), policy.Admit},
		"the option outweighs the finalizer":     {ownedBy(claim(), set()), propagating("Background", orphaning), policy.Deny},
		"a claim that opts out":                  {labelled(ownedBy(claim(), set()), disks.ProtectLabel, "false"), by(controller, remove(set())), policy.Admit},
		"an ephemeral volume":                    {ownedBy(claim(), pod(func(p *corev1.Pod) { p.Name = "data" })), remove(protect(namespace())), policy.Admit},
		"an operator that finds it by label":     {ofZalando, propagating("Orphan", zalando), policy.Deny},
		"that operator's CRD":                    {ofZalando, remove(crd("postgresqls.acid.zalan.do")), policy.Deny},
		"another cluster's claim":                {labelled(claim(), "cluster-name", "other"), remove(zalando), policy.Admit},
		"an operator that is asked to delete it": {ofPercona, remove(custom(percona, "PerconaServerMongoDB", "percona.com/delete-psmdb-pvc")), policy.Deny},
		"the same, not asked":                    {ofPercona, remove(custom(percona, "PerconaServerMongoDB")), policy.Admit},
		"every ordinal moved":                    {claim(), by(controller, update(deletesWhenScaled(1), moved)), policy.Deny},
		"the policy set while its pod stops":     {claim(), by(controller, update(stopping, deletesWhenScaled(0))), policy.Deny},
		"scaled up":                              {claim(), update(deletesWhenScaled(1), deletesWhenScaled(2)), policy.Admit},
		"scaled to 0, keeping its claims":        {claim(), update(set(), set(func(s *appsv1.StatefulSet) { s.Spec.Replicas = new(int32) })), policy.Admit},
	} {
		if d := protecting(tc.claim, volume(), zalando).decideTwice(t, defaults(), tc.request); outcome(d) != tc.want {
			t.Errorf("%s: want %s, got %+v", name, tc.want, d)
		}
	}
}

func TestEveryDataOwnerInTheCatalogIsGuarded(t *testing.T) {
	for _, entry := range defaults().DataOwners {
		owner := custom(entry.GroupResource().Group+"/v1", entry.Kind, entry.OnlyWith...)
		its := ownedBy(claim(), owner)
		if entry.Claims != "" {
			its = claim()
			for term := range strings.SplitSeq(strings.ReplaceAll(entry.Claims, "${name}", owner.Name), ",") {
				if key, value, _ := strings.Cut(term, "="); !strings.HasSuffix(key, "!") {
					labelled(its, key, value)
				}
			}
		}
		for _, request := range []policy.Request{remove(owner), remove(crd(entry.Resource))} {
			if d := protecting(its, volume(), owner).decide(defaults(), request); outcome(d) != policy.Deny {
				t.Errorf("%s: got %+v", entry.Resource, d)
			}
		}
	}
}
