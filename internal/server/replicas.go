package server

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/webhook/registration"
)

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
