package plugin_test

import (
	"context"
	"errors"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/poll"
	"atmostone.io/atmostone/internal/history"
)

// scene is one script's hold on the cluster.
type scene struct {
	ctx     context.Context
	cluster *controlplane.ControlPlane
	dynamic dynamic.Interface
	server  *guard.Guard
	plugin  background
	// versions are those of the last snapshot.
	versions string
}

type sceneKey struct{}

func newScene(ctx context.Context, cluster *controlplane.ControlPlane) *scene {
	config := rest.CopyConfig(cluster.Config)
	config.WarningHandler = rest.NoWarnings{}
	return &scene{ctx: ctx, cluster: cluster, dynamic: dynamic.NewForConfigOrDie(config)}
}

func inScene(command func(*scene, *testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		command(ts.Value(sceneKey{}).(*scene), ts, args)
	}
}

func (s *scene) namespace(name string) error {
	_, err := s.cluster.Client.CoreV1().Namespaces().Create(s.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// transient is what a script may leave behind that another would see. The registration comes first.
var transient = []string{
	"validatingwebhookconfigurations.v1.admissionregistration.k8s.io",
	"validatingadmissionpolicybindings.v1.admissionregistration.k8s.io", "validatingadmissionpolicies.v1.admissionregistration.k8s.io",
	"statefulsets.v1.apps", "pods.v1.", "nodes.v1.", "persistentvolumeclaims.v1.", "persistentvolumes.v1.", "serviceaccounts.v1.",
	"services.v1.", "secrets.v1.", "configmaps.v1.", "deployments.v1.apps", "leases.v1.coordination.k8s.io", "limitranges.v1.",
	"rolebindings.v1.rbac.authorization.k8s.io", "roles.v1.rbac.authorization.k8s.io",
	"clusters.v1.postgresql.cnpg.io", "statefulsets.v1beta1.apps.kruise.io", "certificates.v1.cert-manager.io",
	"volumeattachments.v1.storage.k8s.io",
}

// clear waits for no controller. It tries again while the API server still calls the guard that has gone.
func (s *scene) clear(controllers bool) error {
	if s.server != nil {
		s.server.Kill()
	}
	return poll.Until(s.ctx, "an empty cluster", func(ctx context.Context) error {
		var found bool
		for _, name := range transient {
			resource, _ := schema.ParseResourceArg(name)
			some, err := s.removeAll(ctx, s.dynamic.Resource(*resource), controllers)
			if found = found || some; err != nil {
				return err
			}
		}
		if found && controllers {
			return errors.New("a controller may have made something anew")
		}
		_, err := s.removeAll(ctx, s.dynamic.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")), controllers)
		return err
	})
}

func (s *scene) removeAll(ctx context.Context, client dynamic.NamespaceableResourceInterface, controllers bool) (found bool, _ error) {
	list, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, ignoreNotFound(err)
	}
	for _, object := range list.Items {
		name, home := object.GetName(), object.GetNamespace()
		if object.GetKind() == "Namespace" {
			home = name
		}
		// With no controllers, every service account is a script's.
		builtIn := home == metav1.NamespaceDefault || home == metav1.NamespaceSystem || home == metav1.NamespacePublic || name == corev1.NamespaceNodeLease
		// A guard outside the cluster keeps its history in default.
		if builtIn && name != history.Name && (controllers || object.GetKind() != "ServiceAccount") {
			continue
		}
		found = true
		objects := client.Namespace(object.GetNamespace())
		var unheld, finalized error
		if len(object.GetFinalizers()) > 0 {
			_, unheld = objects.Patch(ctx, name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		}
		deleted := objects.Delete(ctx, name, *metav1.NewDeleteOptions(0))
		if object.GetKind() == "Namespace" {
			finalized = s.finalize(ctx, name)
		}
		if err := errors.Join(ignoreNotFound(unheld), ignoreNotFound(deleted), ignoreNotFound(finalized)); err != nil {
			return found, err
		}
	}
	return found, nil
}

func (s *scene) finalize(ctx context.Context, name string) error {
	namespaces := s.cluster.Client.CoreV1().Namespaces()
	namespace, err := namespaces.Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		namespace.Spec.Finalizers = nil
		_, err = namespaces.Finalize(ctx, namespace, metav1.UpdateOptions{})
	}
	return err
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// options are the KEY=VALUE arguments of a command. Each is taken once, so that a slip is an error.
type options map[string]string

func parseOptions(args []string) options {
	o := options{}
	for _, arg := range args {
		key, value, _ := strings.Cut(arg, "=")
		o[key] = value
	}
	return o
}

func (o options) take(key, otherwise string) string {
	value, ok := o[key]
	delete(o, key)
	if !ok {
		return otherwise
	}
	return value
}

func (o options) done(ts *testscript.TestScript) {
	if len(o) > 0 {
		ts.Fatalf("unknown options: %v", o)
	}
}
