package cases

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"atmostone.io/atmostone/policy"
)

const (
	podNameLabel   = "statefulset.kubernetes.io/pod-name"
	ownFinalizer   = "example.com/cleanup"
	otherFinalizer = "example.com/backup"
)

type podOption func(*corev1.Pod)

func podSpec() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Image: "localhost/db"}}}
}

// newPod is the member pg-0, as the set pg would make it, running on the scene's node.
func newPod(options ...podOption) func(*Scene) *corev1.Pod {
	return func(s *Scene) *corev1.Pod {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "pg-0", Labels: map[string]string{podNameLabel: "pg-0"}}, Spec: podSpec()}
		pod.Spec.NodeName, pod.Status.Phase = s.Name, corev1.PodRunning
		ownedBy("apps/v1", "StatefulSet")(pod)
		pod.OwnerReferences[0].UID = cmp.Or(s.setUID, pod.OwnerReferences[0].UID)
		for _, option := range options {
			option(pod)
		}
		return pod
	}
}

func pod(options ...podOption) Given { return podBy("kube-controller-manager", options...) }

// podBy creates the pod under a field manager, and then reports its status as a kubelet would.
func podBy(manager string, options ...podOption) Given {
	return func(ctx context.Context, s *Scene) error {
		p := newPod(options...)(s)
		status := patching(podsPath+"/"+p.Name+"/status", fmt.Sprintf(`{"status":%s}`, marshal(p.Status)))
		return together(after(managedBy(manager, creating(podsPath, newPod(options...)))), after(managedBy("kubelet", status)))(ctx, s)
	}
}

func ownedBy(apiVersion, kind string) podOption {
	return func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: "pg", UID: "owner", Controller: ptr.To(true)}}
	}
}

func labelled(key, value string) podOption {
	return func(p *corev1.Pod) { metav1.SetMetaDataLabel(&p.ObjectMeta, key, value) }
}

func annotated(annotations map[string]string) podOption {
	return func(p *corev1.Pod) { p.Annotations = maps.Clone(annotations) }
}

func named(name string) podOption { return func(p *corev1.Pod) { p.Name = name } }

func inPhase(phase corev1.PodPhase) podOption { return func(p *corev1.Pod) { p.Status.Phase = phase } }

func withFinalizers(finalizers ...string) podOption {
	return func(p *corev1.Pod) { p.Finalizers = finalizers }
}

func asIs(*corev1.Pod)          {}
func unlabelled(p *corev1.Pod)  { p.Labels = nil }
func unowned(p *corev1.Pod)     { p.OwnerReferences = nil }
func specZero(p *corev1.Pod)    { p.Spec.TerminationGracePeriodSeconds = graceZero }
func unscheduled(p *corev1.Pod) { p.Spec.NodeName, p.Status.Phase = "", corev1.PodPending }

func serving(p *corev1.Pod) {
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
}

// stateless makes it a Deployment's pod.
func stateless(p *corev1.Pod) {
	p.Labels = map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: "7c9f8d6b5"}
	ownedBy("apps/v1", "ReplicaSet")(p)
}

func instance(p *corev1.Pod) {
	p.Labels = map[string]string{"cnpg.io/podRole": "instance", "cnpg.io/cluster": "pg"}
	ownedBy("postgresql.cnpg.io/v1", "Cluster")(p)
}

func mountingClaim(p *corev1.Pod) {
	p.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data-pg-0"},
	}}}
}

var (
	acknowledged = map[string]string{policy.TwoWriters.Key(): policy.AckAccepted}
	finalized    = withFinalizers(ownFinalizer)

	terminating = after(deleting(podPath, ptr.To[int64](3600)))
	// forced leaves a pod that only its finalizers hold.
	forced = after(force)
	// overdue has to wait, since nothing can backdate a deletionTimestamp.
	overdue = together(after(deleting(podPath, graceOne)), func(_ context.Context, s *Scene) error {
		s.ReadyAt = time.Now().Add(policy.OverdueAfter + 2*time.Second)
		return nil
	})
)

type setOption func(*appsv1.StatefulSet)

func newSet(options ...setOption) func(*Scene) *appsv1.StatefulSet {
	return func(*Scene) *appsv1.StatefulSet {
		labels := map[string]string{"app": "pg"}
		set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "pg"}, Spec: appsv1.StatefulSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec()},
		}}
		set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: claimSpec()}}
		for _, option := range options {
			option(set)
		}
		return set
	}
}

// set creates the StatefulSet pg, which owns the pods that are given after it.
func set(options ...setOption) Given {
	return func(ctx context.Context, s *Scene) error {
		created, err := s.client.AppsV1().StatefulSets(s.Name).Create(ctx, newSet(options...)(s), metav1.CreateOptions{})
		if err == nil {
			s.setUID = created.UID
		}
		return err
	}
}

func templateZero(s *appsv1.StatefulSet) {
	s.Spec.Template.Spec.TerminationGracePeriodSeconds = graceZero
}
func templateAcked(s *appsv1.StatefulSet)   { s.Spec.Template.Annotations = acknowledged }
func setAcknowledged(s *appsv1.StatefulSet) { s.Annotations = acknowledged }
func kruise(s *appsv1.StatefulSet) {
	s.APIVersion, s.Kind = "apps.kruise.io/v1beta1", "StatefulSet"
}

func scaled(first, replicas int32) setOption {
	return func(s *appsv1.StatefulSet) {
		s.Spec.Replicas, s.Spec.Ordinals = &replicas, &appsv1.StatefulSetOrdinals{Start: first}
	}
}
