package exposure

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/catalog"
	"atmostone.io/atmostone/internal/facts"
	"atmostone.io/atmostone/internal/kinds"
	"atmostone.io/atmostone/internal/plugin/cluster"
	"atmostone.io/atmostone/policy/evidence"
)

// Read completes a survey that has its namespaces, for a verb that lists nothing else. It stops as soon as
// no claim is left in doubt. The namespace may be empty, for all.
func (s *Survey) Read(ctx context.Context, session *cluster.Session, namespace string) error {
	core := session.Client.CoreV1()
	inDoubt := func() bool {
		return slices.ContainsFunc(s.Claims, func(claim *corev1.PersistentVolumeClaim) bool { return s.undecided(claim) && !s.isMembers(claim) })
	}
	if err := cluster.Each(ctx, core.PersistentVolumeClaims(namespace).List, metav1.ListOptions{}, s.AddClaim); err != nil || !inDoubt() {
		return err
	}
	if err := s.readSets(ctx, session, namespace); err != nil || !inDoubt() {
		return err
	}
	for _, selector := range catalog.MemberSelectors(s.config.Markers, s.config.Owners) {
		// The API server's cache spares etcd a pass over every pod.
		if err := cluster.Each(ctx, core.Pods(namespace).List, metav1.ListOptions{LabelSelector: selector, ResourceVersion: "0"}, s.AddPod); err != nil {
			return err
		}
	}
	return nil
}

func (s *Survey) readSets(ctx context.Context, session *cluster.Session, namespace string) (err error) {
	var sets []*appsv1.StatefulSet
	known := facts.New(session.Now())
	evidence.Settle(ctx, session.Source, known, func() {
		builtIn, builtInErr := facts.All[*appsv1.StatefulSet](known, kinds.Set, namespace)
		kruise, kruiseErr := facts.All[*appsv1.StatefulSet](known, kinds.KruiseSet, namespace)
		sets, err = slices.Concat(builtIn, kruise), errors.Join(builtInErr, kruiseErr)
	})
	for _, set := range sets {
		s.AddSet(set)
	}
	return err
}
