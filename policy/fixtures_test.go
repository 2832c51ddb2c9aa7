package policy_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

const (
	person     = "alice"
	controller = "system:serviceaccount:ops:controller"
	zoneLabel  = "topology.ebs.csi.aws.com/zone"
)

var (
	now  = time.Date(2030, 1, 2, 3, 0, 0, 0, time.UTC)
	zero = ptr.To[int64](0)
)

func ago(d time.Duration) *metav1.Time { return &metav1.Time{Time: now.Add(-d)} }

var defaults = sync.OnceValue(config.Default)

// world is what the fake cluster holds, and which of its reads fail.
type world struct {
	objects []metav1.Object
	fails   func(policy.Query) bool
	witness machine.Reading
	power   machine.Reading
	// slimLists keeps of a listed object only what the server would.
	slimLists bool
}

func with(objects ...metav1.Object) world {
	return world{objects: append(objects, namespace())}
}

func (w world) failing(facts ...kinds.Fact) world {
	already := w.fails
	w.fails = func(q policy.Query) bool { return slices.Contains(facts, q.Fact()) || already != nil && already(q) }
	return w
}

func (w world) hearing(answer machine.Reading) world { w.witness = answer; return w }

func (w world) view() *policy.View {
	fake := policy.NewFake(w.objects...)
	fake.Witness, fake.PowerState = w.witness, machine.Observation{Source: machine.Power, Reading: w.power, At: now}
	fake.Fail = func(q policy.Query) error {
		if w.fails != nil && w.fails(q) {
			return errors.New("connection reset")
		}
		return nil
	}
	if w.slimLists {
		return policy.NewView(context.Background(), slimming{fake}, now)
	}
	return policy.NewView(context.Background(), fake, now)
}

type slimming struct{ policy.Cluster }

func (s slimming) Read(ctx context.Context, q policy.Query) ([]metav1.Object, error) {
	objects, err := s.Cluster.Read(ctx, q)
	for i, object := range objects {
		if q.Name == "" {
			objects[i] = q.Kind.Slim(object)
		}
	}
	return objects, err
}

func (w world) decide(config policy.Config, request policy.Request) *policy.Decision {
	return policy.Evaluate(config, request, w.view())
}

func edit[T any](object T, edits ...func(T)) T {
	if stored, ok := any(object).(metav1.Object); ok && stored.GetManagedFields() == nil {
		stored.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: "creator"}})
	}
	for _, e := range edits {
		e(object)
	}
	return object
}

func namespace(edits ...func(*corev1.Namespace)) *corev1.Namespace {
	return edit(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "db"}}, edits...)
}

func node(ready corev1.ConditionStatus, edits ...func(*corev1.Node)) *corev1.Node {
	n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n7"}, Spec: corev1.NodeSpec{ProviderID: "aws:///eu-west-1a/i-0abc"}}
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastTransitionTime: *ago(7 * time.Minute)}}
	n.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "192.0.2.7"}}
	n.Status.DaemonEndpoints.KubeletEndpoint.Port = 10250
	return edit(n, edits...)
}

func readyNode(edits ...func(*corev1.Node)) *corev1.Node { return node(corev1.ConditionTrue, edits...) }
func silentNode(edits ...func(*corev1.Node)) *corev1.Node {
	return node(corev1.ConditionUnknown, edits...)
}

func tainted(n *corev1.Node) { n.Spec.Taints = append(n.Spec.Taints, machine.OutOfService()) }

func lease(age time.Duration) *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "n7"}, Spec: coordinationv1.LeaseSpec{
		RenewTime: &metav1.MicroTime{Time: now.Add(-age)}, LeaseDurationSeconds: ptr.To[int32](40),
	}}
}

func pod(edits ...func(*corev1.Pod)) *corev1.Pod {
	p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: "db", Name: "pg-0", UID: "pod-uid", Labels: map[string]string{"statefulset.kubernetes.io/pod-name": "pg-0"},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "pg", UID: "set-uid", Controller: ptr.To(true)}},
	}}
	p.Spec.NodeName, p.Status.Phase = "n7", corev1.PodRunning
	p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data-pg-0"},
	}}}
	return edit(p, edits...)
}

func specZero(p *corev1.Pod)   { p.Spec.TerminationGracePeriodSeconds = zero }
func unlabelled(p *corev1.Pod) { p.Labels = nil }
func pending(p *corev1.Pod)    { p.Spec.NodeName, p.Status.Phase = "", corev1.PodPending }
func failed(p *corev1.Pod)     { p.Status.Phase = corev1.PodFailed }
func held(p *corev1.Pod)       { p.Finalizers = []string{"example.com/cleanup"} }

func instance(p *corev1.Pod) {
	p.OwnerReferences[0].APIVersion, p.OwnerReferences[0].Kind = "postgresql.cnpg.io/v1", "Cluster"
}

func terminating(grace int64, past time.Duration) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.DeletionTimestamp, p.DeletionGracePeriodSeconds = ago(past), &grace }
}

// acked sets the object's acknowledgement, as a field manager did some time ago.
func acked[T metav1.Object](object T, manager string, age time.Duration) T {
	return ackedWith(object, policy.RiskOf(object).Key(), manager, age)
}

func ackedWith[T metav1.Object](object T, key, manager string, age time.Duration) T {
	object.SetAnnotations(map[string]string{key: "true"})
	object.SetManagedFields(append(object.GetManagedFields(), metav1.ManagedFieldsEntry{
		Manager: manager, Time: ago(age), FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:annotations":{"f:` + key + `":{}}}}`),
	}))
	return object
}

func justAcked[T metav1.Object](object T) T { return acked(object, "kubectl-annotate", time.Minute) }

func set(edits ...func(*appsv1.StatefulSet)) *appsv1.StatefulSet {
	s := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "pg", UID: "set-uid"}}
	s.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}}}
	return edit(s, edits...)
}

func templateZero(s *appsv1.StatefulSet) { s.Spec.Template.Spec.TerminationGracePeriodSeconds = zero }

func claim(edits ...func(*corev1.PersistentVolumeClaim)) *corev1.PersistentVolumeClaim {
	return edit(&corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "data-pg-0", UID: "claim-uid"}, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "pv-1"},
	}, edits...)
}

func volume(edits ...func(*corev1.PersistentVolume)) *corev1.PersistentVolume {
	v := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pv-1", CreationTimestamp: *ago(72 * time.Hour)}}
	v.Spec.PersistentVolumeReclaimPolicy, v.Status.Phase = corev1.PersistentVolumeReclaimDelete, corev1.VolumeBound
	v.Spec.ClaimRef = &corev1.ObjectReference{Namespace: "db", Name: "data-pg-0", UID: "claim-uid"}
	v.Spec.CSI = &corev1.CSIPersistentVolumeSource{VolumeHandle: "vol-0abc"}
	v.Spec.Capacity = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("10Gi")}
	v.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: zoneLabel, Operator: corev1.NodeSelectorOpIn, Values: []string{"a"}}},
	}}}}
	return edit(v, edits...)
}

func retained(v *corev1.PersistentVolume) {
	v.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
}

func postgres(fence string) *kinds.PostgresCluster {
	return &kinds.PostgresCluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "pg", Annotations: map[string]string{policy.FenceAnnotation: fence}},
		Status:     kinds.PostgresStatus{InstanceNames: []string{"pg-0", "pg-1"}, CurrentPrimary: "pg-1"},
	}
}

func create(object metav1.Object) policy.Request {
	return policy.Request{Operation: admissionv1.Create, User: person, Object: object}
}

func update(old, object metav1.Object) policy.Request {
	return policy.Request{Operation: admissionv1.Update, User: person, Old: old, Object: object}
}

func remove(object metav1.Object) policy.Request {
	return policy.Request{Operation: admissionv1.Delete, User: person, Old: object}
}

func force(p *corev1.Pod) policy.Request {
	r := remove(p)
	r.Grace = zero
	return r
}

func evict(grace *int64) policy.Request {
	r := create(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "pg-0"}})
	r.Grace = grace
	return r
}

func by(user string, r policy.Request) policy.Request {
	r.User = user
	return r
}
