package policy_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
)

const flux = "system:serviceaccount:flux-system:kustomize-controller"

// trashed has been Released for two hours, and goes after the given time.
func trashed(left time.Duration, edits ...func(*corev1.PersistentVolume)) *corev1.PersistentVolume {
	v := volume()
	change := trash.Mark(claim(), v, trash.Deletion{PurgeAfter: now.Add(left)}, now)
	v.Labels, v.Annotations = map[string]string{disks.TrashLabel: "true"}, map[string]string{}
	for key, value := range change.Metadata.Annotations {
		v.Annotations[key] = *value
	}
	v.Status.LastPhaseTransitionTime = ago(2 * time.Hour)
	return edit(edit(v, retained, released), edits...)
}

func toDelete(v *corev1.PersistentVolume) {
	v.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimDelete
}
func unbound(v *corev1.PersistentVolume) { v.Spec.ClaimRef = nil }
func renamed(v *corev1.PersistentVolume) { v.Spec.ClaimRef.Name = "other" }

func ofHelm(c *corev1.PersistentVolumeClaim) {
	c.Annotations = map[string]string{policy.HelmAnnotation: "pg"}
}

// diskRequest is a row of the table in docs/rules.md. Each verdict lists the outcomes for a person, a deploy tool and
// any other controller, where "-" is no decision at all.
type diskRequest struct {
	name                string
	objects             []metav1.Object
	request             policy.Request
	ordinary, protected string
}

func diskRequests() []diskRequest {
	among := func(objects ...metav1.Object) []metav1.Object { return objects }
	cluster, owned := custom("postgresql.cnpg.io/v1", "Cluster"), ownedBy(claim(), set())
	helper := claim(func(c *corev1.PersistentVolumeClaim) { c.Name, c.UID = "prime", "prime-uid" })
	target := claim(func(c *corev1.PersistentVolumeClaim) { c.Name, c.UID, c.Spec.VolumeName = "other", "other-uid", "" })
	handedOn := func(v *corev1.PersistentVolume) { v.Spec.ClaimRef.Name, v.Spec.ClaimRef.UID = target.Name, target.UID }
	going := claim(func(c *corev1.PersistentVolumeClaim) { c.DeletionTimestamp = ago(0) })
	running := among(readyNode(), claim(), volume())
	return []diskRequest{
		{"the namespace", among(claim(), volume()), remove(namespace()), "deny admit admit", "deny deny deny"},
		{"the namespace, with a retained disk", among(claim(), volume(retained)), remove(namespace()), "- admit admit", "- - -"},
		{"the namespace, with a populator's helper", among(helper, volume()), remove(namespace()), "- admit admit", "- - -"},
		{"a data owner", among(ownedBy(claim(), cluster), volume()), remove(cluster), "deny admit admit", "deny deny deny"},
		{"its CRD", among(ownedBy(claim(), cluster), volume()), remove(crd("clusters.postgresql.cnpg.io")), "deny admit admit", "deny deny deny"},
		{"a set that owns claims", among(owned, volume()), remove(set()), "warn admit admit", "deny deny deny"},
		{"scaled to 0", among(claim(), volume(), deletesWhenScaled(1)), scale(1, 0), "warn admit admit", "deny deny deny"},
		{"scaled from 3 to 2", manyDisks(3), update(deletesWhenScaled(3), deletesWhenScaled(2)), "warn - -", "deny - -"},

		{"a member's claim", among(volume(), set()), remove(claim()), "deny admit admit", "deny deny admit"},
		{"a member's retained claim", among(volume(retained), set()), remove(claim()), "warn admit admit", "warn admit admit"},
		{"any other claim", among(volume()), remove(claim()), "warn admit admit", "deny deny admit"},
		{"a claim of a Helm release", among(volume()), remove(claim(ofHelm)), "warn admit admit", "deny deny deny"},
		{"the same, with an owner", among(volume()), remove(ownedBy(claim(ofHelm), cluster)), "deny admit admit", "deny deny admit"},
		{"a populator's helper", among(volume()), remove(helper), "- admit admit", "- - admit"},

		{"a Bound volume", among(claim()), remove(volume()), "deny admit admit", "deny deny deny"},
		{"a Bound volume that is retained", among(claim()), remove(volume(retained)), "deny admit admit", "deny deny deny"},
		{"a Released volume", nil, remove(volume(retained, released)), "- - -", "- - -"},
		{"a member's claimRef removed", among(claim(), set()), update(volume(), volume(unbound)), "deny admit admit", "deny admit admit"},
		{"another claimRef removed", among(claim()), update(volume(), volume(unbound)), "- admit admit", "deny admit admit"},
		{"a claimRef that names no claim", among(claim()), update(volume(), volume(renamed)), "deny deny deny", "deny deny deny"},
		{"the same, on a retained volume", among(claim()), update(volume(retained), volume(retained, renamed)), "- admit admit", "deny admit admit"},
		{"a populator's hand-over", among(claim(), target), update(volume(), volume(handedOn)), "- admit admit", "deny admit admit"},
		{"a member's attachment", append(among(pod()), running...), remove(attachment()), "deny - -", "deny - -"},
		{"another attachment", append(among(pod(unlabelled, func(p *corev1.Pod) { p.OwnerReferences = nil })), running...), remove(attachment()), "- - -", "deny - -"},
		{"a Released volume to Delete", nil, update(volume(retained, released), volume(released)), "deny admit admit", "deny admit admit"},
		{"a Bound volume to Delete", among(claim()), update(volume(retained), volume()), "- - -", "- - -"},
		{"the same, as its claim goes to the trash", among(going), update(volume(retained), volume()), "- - -", "- - -"},
		{"the same, once its claim is gone", nil, update(volume(retained), volume()), "deny - -", "deny - -"},

		{"the trash: to Delete", nil, update(trashed(time.Hour), trashed(time.Hour, toDelete)), "deny deny deny", "deny deny deny"},
		{"the trash: to Delete, with a new date", nil, update(trashed(time.Hour), trashed(-time.Hour, toDelete)), "deny deny deny", "deny deny deny"},
		{"the trash: to Delete, once it is due", nil, update(trashed(-time.Second), trashed(-time.Second, toDelete)), "admit admit admit", "admit admit admit"},
		{"the trash: deleted", nil, remove(trashed(time.Hour)), "deny admit admit", "deny admit admit"},
		{"the trash: set to Retain", nil, update(trashed(time.Hour), trashed(time.Hour)), "warn - -", "warn - -"},
		{"the trash: kept for good", nil, update(trashed(time.Hour), trashed(time.Hour, func(v *corev1.PersistentVolume) { v.Labels = nil })), "- - -", "- - -"},
	}
}

// in puts the row into a namespace with this value of the label.
func (r diskRequest) in(protect string) (world, policy.Request) {
	home := labelled(namespace(), disks.ProtectLabel, protect)
	if _, ok := r.request.Old.(*corev1.Namespace); ok {
		r.request.Old = home
	}
	return world{objects: append(slices.Clone(r.objects), home)}, r.request
}

func TestEachRequestAboutADisk(t *testing.T) {
	for _, row := range diskRequests() {
		disposable := "- - -"
		if strings.HasPrefix(row.name, "the trash") {
			disposable = row.ordinary
		}
		for protect, want := range map[string]string{"": row.ordinary, "true": row.protected, "false": disposable} {
			var got []string
			for _, user := range []string{person, flux, controller} {
				w, request := row.in(protect)
				if d := w.decideTwice(t, defaults(), by(user, request)); d == nil {
					got = append(got, "-")
				} else {
					got = append(got, d.Outcome.String())
				}
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s, with protect=%q: got %q, want %q", row.name, protect, got, want)
			}
		}
	}
}

func TestWhoIsNeverRefusedAProtectedClaim(t *testing.T) {
	config := defaults()
	config.ClaimOperators = []string{flux}
	for _, user := range append(policy.ControlPlane(), flux) {
		if d := protecting(volume()).decide(config, by(user, remove(claim(ofHelm)))); outcome(d) != policy.Admit {
			t.Errorf("%s: %+v", user, d)
		}
	}
	if d := protecting(ownedBy(claim(), set()), volume()).decide(config, by(policy.NamespaceController, remove(set()))); d != nil {
		t.Errorf("the namespace controller's delete of a set: %+v", d)
	}
}

func TestANamespacesModeDoesNotAffectTheTrash(t *testing.T) {
	w := world{objects: []metav1.Object{labelled(namespace(), policy.ModeLabel, "audit")}}
	if d := w.decide(defaults(), by(flux, update(trashed(time.Hour), trashed(time.Hour, toDelete)))); outcome(d) != policy.Deny {
		t.Errorf("got %+v", d)
	}
}

func TestWithNoTrashNoMessagePromisesOne(t *testing.T) {
	config := defaults()
	config.Disks.Trash = disks.Retention{}
	for _, request := range []policy.Request{remove(namespace()), remove(set()), remove(claim())} {
		text := with(ownedBy(claim(), set()), volume()).decide(config, request).Runbook.String()
		if !strings.Contains(text, "destroyed for good") || strings.Contains(text, "restore") {
			t.Error(text)
		}
	}
}

func TestTheRequestThatEndsAClaim(t *testing.T) {
	held := func(finalizers ...string) *corev1.PersistentVolumeClaim {
		return claim(func(c *corev1.PersistentVolumeClaim) { c.Finalizers = finalizers })
	}
	going := func(finalizers ...string) *corev1.PersistentVolumeClaim {
		return edit(held(finalizers...), func(c *corev1.PersistentVolumeClaim) { c.DeletionTimestamp = ago(0) })
	}
	const protection = "kubernetes.io/pvc-protection"
	for name, tc := range map[string]struct {
		request policy.Request
		want    bool
	}{
		"the last finalizer goes":            {update(going(protection), going()), true},
		"one of two goes":                    {update(going(protection, "orphan"), going("orphan")), false},
		"that of a live claim goes":          {update(held(protection), held()), false},
		"it goes with the label protect":     {update(going(protection), labelled(going(), disks.ProtectLabel, "false")), false},
		"an ordinary delete":                 {remove(held(protection)), false},
		"a delete with no finalizer":         {remove(held()), true},
		"a second delete, which may drop it": {remove(going("foregroundDeletion")), true},
		"a claim with no volume":             {remove(claim(func(c *corev1.PersistentVolumeClaim) { c.Spec.VolumeName = "" })), false},
	} {
		if _, got := defaults().EndsClaim(tc.request); got != tc.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
