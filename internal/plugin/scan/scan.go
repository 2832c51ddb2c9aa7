// Package scan looks through a cluster for what the guard would object to, or a person should tidy up.
//
// It reads each list once, a page at a time, and keeps only the findings and a few words on each node, set
// and claim. So its memory does not grow with the pods.
package scan

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"

	"atmostone.io/atmostone/internal/cluster"
	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/internal/plugin/trash"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// progressStep is how many objects pass between two reports of progress.
const progressStep = 500

type scanner struct {
	*inspector
	progress *output.Progress
}

// Scan reads the whole cluster, or one namespace and the state of the nodes. It writes nothing.
func Scan(ctx context.Context, session *kube.Session, guard kube.Guard, namespace string, progress *output.Progress) (*Report, error) {
	defer progress.Done()
	s := scanner{inspector: newInspector(guard, namespace, session.Now()), progress: progress}
	core, everything := session.Client.CoreV1(), metav1.ListOptions{}

	s.census = session.TakeCensus(ctx, func(node machine.Machine) {
		s.count("nodes")
		if namespace == "" {
			s.node(node)
		}
	})
	s.failed("leases", s.census.LeaseErr)
	s.failed("nodes", s.census.Err)

	// Sets come before pods, which do not repeat what their set was reported for.
	list(ctx, s, "statefulsets", session.Client.AppsV1().StatefulSets(namespace).List, everything, s.set)
	kruise := kinds.KruiseSet.String()
	list(ctx, s, kruise, session.Objects(kinds.KruiseSet, namespace).List, everything, func(raw *unstructured.Unstructured) {
		if set, err := kinds.KruiseSet.Typed(raw); err != nil {
			s.failed(kruise+" "+raw.GetNamespace()+"/"+raw.GetName(), err)
		} else {
			s.set(set.(*appsv1.StatefulSet))
		}
	})
	var err error
	s.trash, err = trash.Read(ctx, session)
	s.failed("the trash", err)
	list(ctx, s, "persistentvolumeclaims", core.PersistentVolumeClaims(namespace).List, everything, s.claim)
	if s.oneWriter.Len() > 0 {
		list(ctx, s, "deployments", session.Client.AppsV1().Deployments(namespace).List, everything, s.deployment)
	}
	list(ctx, s, "pods", core.Pods(namespace).List, everything, s.pod)
	namespaces := everything
	if namespace == "" {
		list(ctx, s, "persistentvolumes", core.PersistentVolumes().List, everything, s.volume)
	} else {
		namespaces.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, namespace).String()
	}
	listed := list(ctx, s, "namespaces", core.Namespaces().List, namespaces, s.namespace)
	// Pods can outlive their namespace. With neither, the name is a slip, and must not pass for clean.
	if listed && s.report.Scanned["namespaces"]+s.report.Scanned["pods"] == 0 {
		return nil, fmt.Errorf("there is no namespace %q", namespace)
	}
	accounts := session.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("serviceaccounts")).Namespace(namespace)
	list(ctx, s, "serviceaccounts", accounts.List, everything, s.account)
	s.disks(ctx, session)
	s.history(ctx, session)
	return s.finish(), nil
}

func list[List, Item runtime.Object](
	ctx context.Context, s scanner, resource string,
	pages func(context.Context, metav1.ListOptions) (List, error), options metav1.ListOptions, inspect func(Item),
) (complete bool) {
	err := cluster.Each(ctx, pages, options, func(item Item) {
		s.count(resource)
		inspect(item)
	})
	// A cluster without Kruise simply has none of its sets.
	if resource != kinds.KruiseSet.String() || !apierrors.IsNotFound(err) {
		s.failed(resource, err)
	}
	return err == nil
}

func (s scanner) count(resource string) {
	s.report.Scanned[resource]++
	if n := s.report.Scanned[resource]; n == 1 || n%progressStep == 0 {
		s.progress.Read(resource, n)
	}
}

func (s scanner) failed(what string, err error) {
	if err != nil {
		s.report.NotChecked = append(s.report.NotChecked, what+": "+kube.Cause(err))
	}
}

// history shows what has come of the members that were freed. A guard goes on without its history, so
// one that cannot be read changes no exit code.
func (s scanner) history(ctx context.Context, session *kube.Session) {
	store, recorded, err := session.ReadHistory(ctx, s.report.Guard)
	if err != nil {
		cause, cure := kube.HistoryFault(store, err)
		s.suggest(HistoryUnread, kinds.ConfigMap.Ref(store.Namespace, history.Name),
			"pods that ran twice, or may yet, are not shown: "+cause, cure)
		return
	}
	for _, member := range recorded.Unsettled() {
		switch {
		case s.report.Namespace != "" && member.Namespace != s.report.Namespace:
		case member.Overlap.Open():
			s.report.Findings = append(s.report.Findings, Finding{
				Kind: Overlap, Object: member.Ref(), Detail: "it " + member.Outcome(), Next: history.MarkStep(member),
			})
		default:
			s.suggest(OpenRelease, member.Ref(), "it "+member.Outcome(), runbook.Do(
				"See who moved it, and why:", kinds.Node.Ref("", member.Entry.Node).Plugin("history")))
		}
	}
}
