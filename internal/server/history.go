package server

import (
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/internal/history"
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
