package server

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	admissionregistrationv1client "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	authorizationv1client "k8s.io/client-go/kubernetes/typed/authorization/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/webhook"
	"atmostone.io/atmostone/webhook/registration"
)

// newHistory builds what writes the history and what follows it. It fills in the clients and the store of o.
func newHistory(rc *rest.Config, at address, o history.WatcherOptions) (*history.Recorder, *history.Watcher, error) {
	rc = rest.CopyConfig(rc)
	rc.ContentType = runtime.ContentTypeProtobuf
	// What is recorded does not wait for the watcher's turn.
	recording, err := corev1client.NewForConfig(rc)
	if err != nil {
		return nil, nil, err
	}
	rc = history.Throttled(rc)
	if o.Core, err = corev1client.NewForConfig(rc); err != nil {
		return nil, nil, err
	}
	if o.Headers, err = metadata.NewForConfig(rc); err != nil {
		return nil, nil, err
	}
	store := history.Store{Client: recording, Namespace: registration.CanaryNamespace(at.client()), Creates: at.outsideCluster()}
	o.Store = store
	o.Store.Client = o.Core
	o.Health = history.NewHealth(o.Log, o.Metrics)
	return history.NewRecorder(store, o.Health), history.NewWatcher(o), nil
}

// trashEventsPerSecond keeps up with the controller that ends claims, so that each disk gets its Event.
const trashEventsPerSecond = 500

// newTrash builds what fills the trash and what empties it. It fills in the clients and the Events of o.
func newTrash(ctx context.Context, rc *rest.Config, o trash.Options) (_ *trash.Keeper, _ *trash.Sweeper, err error) {
	if o.Events, err = webhook.NewEvents(ctx, rc, trashEventsPerSecond); err != nil {
		return nil, nil, err
	}
	rc = rest.CopyConfig(rc)
	rc.QPS, rc.ContentType = -1, runtime.ContentTypeProtobuf // A review waits for these requests.
	rc.WarningHandler = rest.NoWarnings{}                    // Those on a volume's deprecated fields are for its author.
	if o.Core, err = corev1client.NewForConfig(rc); err != nil {
		return nil, nil, err
	}
	if o.Authorization, err = authorizationv1client.NewForConfig(rc); err != nil {
		return nil, nil, err
	}
	keeper, sweeper := trash.New(o)
	return keeper, sweeper, nil
}

// rollingOut returns a test of whether pods of more than one template may be serving. A terminating one serves
// until its deadline. After that it is stuck on a lost node.
func rollingOut(core corev1client.PodsGetter, at address) func(context.Context) (bool, error) {
	if at.outsideCluster() {
		return nil
	}
	return func(ctx context.Context) (bool, error) {
		pods, err := core.Pods(at.namespace).List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=" + registration.Name})
		if err != nil {
			return false, fmt.Errorf("listing the guard's own pods: %w", err)
		}
		templates := sets.New[string]()
		for _, pod := range pods.Items {
			if policy.MayBeRunning(&pod) && (pod.DeletionTimestamp == nil || pod.DeletionTimestamp.After(time.Now())) {
				templates.Insert(pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
			}
		}
		return templates.Len() > 1, nil
	}
}

// newClients returns the clients for the guard's own objects.
func newClients(rc *rest.Config) (*corev1client.CoreV1Client, *admissionregistrationv1client.AdmissionregistrationV1Client, error) {
	rc = rest.CopyConfig(rc)
	rc.QPS = -1 // The intervals set the pace.
	core, err := corev1client.NewForConfig(rc)
	if err != nil {
		return nil, nil, err
	}
	admission, err := admissionregistrationv1client.NewForConfig(rc)
	return core, admission, err
}
