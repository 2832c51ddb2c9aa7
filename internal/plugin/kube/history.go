package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
	"atmostone.io/atmostone/webhook/registration"
)

// History is where the registered guard keeps its history. The guard need not be running.
func (s *Session) History(g Guard) history.Store {
	client := g.Client()
	return history.Store{Client: s.Client.CoreV1(), Namespace: registration.CanaryNamespace(client), Creates: client.Service == nil}
}

// FindHistory also works after the off switch, when no registration names the guard's namespace.
func (s *Session) FindHistory(ctx context.Context, g Guard) (history.Store, error) {
	store := s.History(g)
	if g.Presence == Registered {
		return store, nil
	}
	store.Namespace, store.Creates = registration.Name, false
	all, err := s.Headers(kinds.ConfigMap, metav1.NamespaceAll).List(ctx,
		metav1.ListOptions{FieldSelector: "metadata.name=" + history.Name})
	if apierrors.IsForbidden(err) {
		return store, nil
	} else if err != nil {
		return store, fmt.Errorf("looking for the history: %w", err)
	}
	var homes []string
	for _, item := range all.Items {
		homes = append(homes, item.Namespace)
	}
	if len(homes) > 1 { // That in default is from a trial outside the cluster.
		homes = slices.DeleteFunc(homes, func(name string) bool { return name == corev1.NamespaceDefault })
	}
	switch {
	case len(homes) == 1:
		store.Namespace = homes[0]
	case len(homes) > 1 && !slices.Contains(homes, store.Namespace):
		return store, fmt.Errorf("atmostone is not registered, and each of %[2]s has a ConfigMap %[1]s", history.Name, runbook.List(homes))
	}
	return store, nil
}

// ReadHistory is for verbs that need no install. With no registration, a history that is missing or forbidden is empty.
func (s *Session) ReadHistory(ctx context.Context, g Guard) (history.Store, *history.History, error) {
	store, err := s.FindHistory(ctx, g)
	if err != nil {
		return store, nil, err
	}
	stored, err := store.Read(ctx)
	if g.Presence == NotRegistered && (errors.Is(err, history.ErrMissing) || apierrors.IsForbidden(err)) {
		return store, &history.History{}, nil
	}
	return store, stored, err
}

// HistoryFault parts a store's error into its cause and its cure, so that a printer can aim the command at the right cluster.
func HistoryFault(store history.Store, err error) (cause string, cure runbook.Step) {
	ref := kinds.ConfigMap.Ref(store.Namespace, history.Name)
	switch {
	case errors.Is(err, history.ErrMissing):
		return history.ErrMissing.Error(), runbook.Do(
			"Upgrade the Helm release or apply the manifests again, which makes an empty history.")
	case errors.Is(err, history.ErrLater):
		return history.ErrLater.Error(), runbook.Do("A later version wrote the history. " +
			"Upgrade the plugin, and atmostone if it was rolled back.")
	case errors.Is(err, history.ErrCorrupt):
		return history.ErrCorrupt.Error(), runbook.Do("Save a copy of the history, then empty it:",
			ref.Kubectl("get", "-o", "yaml"), ref.Kubectl("patch", "-p", `{"data":null}`))
	}
	return Cause(err), runbook.Do("Reading the history needs get on " + store.String() + ", and marking it needs update.")
}
