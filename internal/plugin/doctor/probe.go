package doctor

import (
	"context"
	"crypto/rand"
	"iter"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/policy"
)

const probeName = "atmostone-doctor"

// maxCandidates bounds the search for a member to probe with, for each marker label.
const maxCandidates = 20

// probe is a dry run of something that the rules refuse.
type probe struct {
	// what completes "the guard refused". It is empty if there was nothing to try.
	what  string
	reply kube.Reply
}

// probeZeroGrace needs nothing to exist, so it works in an empty cluster.
func probeZeroGrace(ctx context.Context, session *kube.Session, namespace string) probe {
	labels := map[string]string{"app": probeName}
	set := &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{GenerateName: probeName + "-"},
		Spec: appsv1.StatefulSetSpec{
			Replicas: new(int32(0)),
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{
					TerminationGracePeriodSeconds: new(int64(0)),
					Containers:                    []corev1.Container{{Name: "never-run", Image: "localhost/never-run"}},
				},
			},
		},
	}
	return probe{what: "a StatefulSet with a grace period of 0 in " + namespace, reply: kube.Send(ctx, func(ctx context.Context) error {
		_, err := session.Client.AppsV1().StatefulSets(namespace).Create(ctx, set, metav1.CreateOptions{DryRun: kube.DryRun(true)})
		return err
	})}
}

// runningMembers yields the first few for each marker label, outside the given namespaces. An error ends it.
func (e *examination) runningMembers(ctx context.Context, session *kube.Session, outside []string) iter.Seq2[*corev1.Pod, error] {
	running := fields.OneTermEqualSelector("status.phase", string(corev1.PodRunning))
	for _, namespace := range outside {
		running = fields.AndSelectors(running, fields.OneTermNotEqualSelector("metadata.namespace", namespace))
	}
	return func(yield func(*corev1.Pod, error) bool) {
		for _, marker := range e.guard.Config.Markers {
			options := metav1.ListOptions{LabelSelector: marker.String(), FieldSelector: running.String(), Limit: maxCandidates}
			pods, err := session.Client.CoreV1().Pods(e.Namespace).List(ctx, options)
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range pods.Items {
				if !yield(&pods.Items[i], nil) {
					return
				}
			}
		}
	}
}

// probeForceDelete tries a real member, of which the rules would refuse a force delete.
func (e *examination) probeForceDelete(ctx context.Context, session *kube.Session) probe {
	// The install's mode is the thing to find out, so the choice must not depend on it.
	config, user := e.asExpected(), session.User(ctx)
	for pod, err := range e.runningMembers(ctx, session, slices.Concat(config.ExemptNamespaces, e.otherModes())) {
		if err != nil {
			return probe{what: "a force delete", reply: kube.Reply{Err: err}}
		}
		request := policy.Request{Operation: admissionv1.Delete, User: user, Old: pod, Grace: new(int64(0))}
		decision := policy.Evaluate(config, request, session.View(ctx))
		if decision != nil && (decision.Outcome == policy.Deny || decision.Outcome == policy.WouldDeny && e.ExpectedMode != nil) {
			return probe{what: "a force delete of " + decision.Object.String(), reply: session.TryForceDelete(ctx, pod)}
		}
	}
	return probe{}
}

// askWhyCallsFail gets the API server's error, which a fail-open entry swallows. A forced eviction of
// a name that ends in an ordinal meets a fail-closed entry even though there is no such pod.
func askWhyCallsFail(ctx context.Context, session *kube.Session, namespace string) string {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: namespace, Name: probeName + "-" + strings.ToLower(rand.Text()) + "-0"},
		DeleteOptions: &metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), DryRun: kube.DryRun(true)},
	}
	why, _ := kube.Reply{Err: session.Client.CoreV1().Pods(namespace).EvictV1(ctx, eviction)}.CallFailure()
	return why
}
