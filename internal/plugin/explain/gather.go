package explain

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/cluster"
	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/trash"
	marking "atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// Kinds are what can be explained.
var Kinds = kube.Kinds{kinds.Pod, kinds.Node, kinds.Namespace, kinds.Claim, kinds.Volume, kinds.Set}

// situation is all that an explanation rests on.
type situation struct {
	object metav1.Object
	guard  kube.Guard
	user   string
	view   *policy.View

	// pods are those that may hold the object up: a claim's users, a set's pods, or what is left in a namespace.
	pods    []*corev1.Pod
	podsErr error

	// trash is empty if it could not be read, and trashFault says why.
	trash      trash.Contents
	trashFault string
	// trashStatus is the guard's own word. It is asked for only where a claim could wait for the trash.
	trashStatus marking.Status

	// history is empty if it could not be read.
	history history.History
	// historyFault says why.
	historyFault string

	// census is taken only for a node that is in trouble.
	census *kube.Census

	// replies are those to the dry runs, by the name of the attempt.
	replies map[string]kube.Reply
	// told is what the guard saw of the machine that the report is about.
	told []machine.Observation
	// outage is nil unless the guard was seen to be down.
	outage *outage
	// contact comes with a refusal, and so also to a user who may not read the configuration.
	contact string
}

// Explain reads the target and all that bears on it, and sends dry runs. It changes nothing.
func Explain(ctx context.Context, session *kube.Session, guard kube.Guard, target kube.Target) (*Report, error) {
	object, err := session.Get(ctx, target)
	if apierrors.IsNotFound(err) && (target.Kind == kinds.Claim || target.Kind == kinds.Namespace) {
		return nil, fmt.Errorf("%w\nIf it was deleted, kubectl atmostone trash lists the disks that can be restored", err)
	} else if err != nil {
		return nil, err
	}
	s := situation{object: object, guard: guard, user: session.User(ctx)}
	s.view = policy.NewView(ctx, serverObservations{session.Cluster, &s.told}, session.Now())
	s.pods, s.podsErr = podsBehind(ctx, session, object)
	s.readHistory(ctx, session)
	if _, isNode := object.(*corev1.Node); !isNode {
		if s.trash, err = trash.Read(ctx, session); err != nil {
			s.trashFault = kube.Cause(err)
		}
	}

	// The first draft says which dry runs to send, and the second has the guard's answers.
	d := s.explain()
	if guard.Presence != kube.NotRegistered {
		s.askGuard(ctx, session, d)
	}
	if node := d.Node; node != nil && node.State.Troubled() {
		s.census = new(session.TakeCensus(ctx, nil))
	}
	d = s.explain()
	d.finishSteps(func(rights []runbook.Right) []runbook.Right { return session.Lacking(ctx, rights) })
	return &d.Report, nil
}

func (s *situation) readHistory(ctx context.Context, session *kube.Session) {
	if store, stored, err := session.ReadHistory(ctx, s.guard); err == nil {
		s.history = *stored
	} else {
		s.historyFault, _ = kube.HistoryFault(store, err)
	}
}

func podsBehind(ctx context.Context, session *kube.Session, object metav1.Object) ([]*corev1.Pod, error) {
	var pods []*corev1.Pod
	collect := func(namespace string, wanted func(*corev1.Pod) bool) error {
		return cluster.Each(ctx, session.Client.CoreV1().Pods(namespace).List, metav1.ListOptions{}, func(pod *corev1.Pod) {
			if wanted(pod) {
				pod = pod.DeepCopy()
				pod.Spec.Containers, pod.Spec.InitContainers = nil, nil
				pods = append(pods, pod)
			}
		})
	}
	mounts := func(claim string) func(*corev1.Pod) bool {
		return func(pod *corev1.Pod) bool { return slices.Contains(disks.Mounted(&pod.Spec), claim) }
	}
	var err error
	switch object := object.(type) {
	case *corev1.Namespace:
		if object.DeletionTimestamp != nil {
			err = collect(object.Name, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
		}
	case *appsv1.StatefulSet:
		err = collect(object.Namespace, func(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, object) })
	case *corev1.PersistentVolumeClaim:
		err = collect(object.Namespace, mounts(object.Name))
	case *corev1.PersistentVolume:
		if claim := object.Spec.ClaimRef; claim != nil {
			err = collect(claim.Namespace, mounts(claim.Name))
		}
	}
	return pods, err
}
