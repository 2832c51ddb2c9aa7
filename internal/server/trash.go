package server

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	authorizationv1client "k8s.io/client-go/kubernetes/typed/authorization/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/webhook"
)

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
