package explain

import (
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

// attempt is a request that somebody might try.
type attempt struct {
	what string
	// request is how the rules would see it.
	request policy.Request
	dryRun  func(context.Context, *kube.Session) kube.Reply
}

// endsClaim reports whether it is the request on which the guard puts a disk into the trash.
func (s situation) endsClaim(a attempt) bool {
	_, ends := s.guard.Config.EndsClaim(a.request)
	return ends
}

func forceDelete(pod *corev1.Pod) attempt {
	return attempt{
		what:    "force delete " + kinds.RefTo(pod).Noun(),
		request: policy.Request{Operation: admissionv1.Delete, Old: pod, Grace: new(int64(0))},
		dryRun:  func(ctx context.Context, s *kube.Session) kube.Reply { return s.TryForceDelete(ctx, pod) },
	}
}

func deletion(object metav1.Object) attempt {
	return attempt{
		what:    "delete " + kinds.RefTo(object).Noun(),
		request: policy.Request{Operation: admissionv1.Delete, Old: object},
		dryRun: sending(func(ctx context.Context, s *kube.Session) error {
			return s.Objects(kinds.Of(object), object.GetNamespace()).Delete(ctx, object.GetName(),
				metav1.DeleteOptions{DryRun: kube.DryRun(true)})
		}),
	}
}

func outOfService(node *corev1.Node) attempt {
	return attempt{
		what:    "taint node " + node.Name + " out-of-service",
		request: updating(node, func(node *corev1.Node) { node.Spec.Taints = append(node.Spec.Taints, machine.OutOfService()) }),
		dryRun:  func(ctx context.Context, s *kube.Session) kube.Reply { return s.TryTaint(ctx, node) },
	}
}

func scaleToNone(set *appsv1.StatefulSet) attempt {
	return attempt{
		what:    "scale " + kinds.RefTo(set).Noun() + " to 0",
		request: updating(set, func(set *appsv1.StatefulSet) { set.Spec.Replicas = new(int32) }),
		dryRun:  patching(set, `{"spec":{"replicas":0}}`, "scale"),
	}
}

const noFinalizers = `{"metadata":{"finalizers":null}}`

func finalizerRemoval(object metav1.Object) attempt {
	try := attempt{
		what:    "remove the finalizers of " + kinds.RefTo(object).Noun(),
		request: updating(object, func(object metav1.Object) { object.SetFinalizers(nil) }),
		dryRun:  patching(object, noFinalizers),
	}
	// Those in a namespace's spec have an endpoint of their own.
	if namespace, ok := try.request.Object.(*corev1.Namespace); ok {
		namespace.Spec.Finalizers = nil
		try.dryRun = sending(func(ctx context.Context, s *kube.Session) error {
			_, err := s.Client.CoreV1().Namespaces().Finalize(ctx, namespace, metav1.UpdateOptions{DryRun: kube.DryRun(true)})
			return err
		})
	}
	return try
}

func updating[T metav1.Object](stored T, change func(T)) policy.Request {
	changed := metav1.Object(stored).(runtime.Object).DeepCopyObject().(T)
	change(changed)
	return policy.Request{Operation: admissionv1.Update, Old: stored, Object: changed}
}

func patching(object metav1.Object, patch string, subresource ...string) func(context.Context, *kube.Session) kube.Reply {
	return sending(func(ctx context.Context, s *kube.Session) error {
		options := metav1.PatchOptions{FieldManager: kube.FieldManager, DryRun: kube.DryRun(true)}
		_, err := s.Objects(kinds.Of(object), object.GetNamespace()).Patch(ctx, object.GetName(), types.MergePatchType, []byte(patch),
			options, subresource...)
		return err
	})
}

func sending(request func(context.Context, *kube.Session) error) func(context.Context, *kube.Session) kube.Reply {
	return func(ctx context.Context, s *kube.Session) kube.Reply {
		return kube.Send(ctx, func(ctx context.Context) error { return request(ctx, s) })
	}
}
