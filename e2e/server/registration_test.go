package server

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/webhook/registration"
)

func failOpen(entry *admissionregistrationv1.ValidatingWebhook) {
	entry.FailurePolicy = new(admissionregistrationv1.Ignore)
}

// failsClosed tells the entries of enforce mode from those of warn mode.
func failsClosed(t *testing.T) bool {
	t.Helper()
	return slices.ContainsFunc(registered(t).Webhooks, func(entry admissionregistrationv1.ValidatingWebhook) bool {
		return *entry.FailurePolicy == admissionregistrationv1.Fail
	})
}

func wantNoWrites(t *testing.T) {
	t.Helper()
	before := registrationRequests(t, "APPLY")
	if before == 0 {
		t.Fatal("the API server has counted no apply at all, so the test would show nothing")
	}
	awaitRounds(t)
	if writes := registrationRequests(t, "APPLY") - before; writes > 0 {
		t.Errorf("the registration was applied %v more times", writes)
	}
}

func TestOldReplicaNeverOverwritesANewOnesEntries(t *testing.T) {
	i := install(t, "")
	enforcing := i.start(t)
	i.upgrade(t, "config: {mode: warn}")
	warning := i.start(t)
	wantNoWrites(t)
	if failsClosed(t) {
		t.Error("the entries are the old replica's")
	}
	enforcing.awaitMetric(t, "atmostone_registration_drift", 1)
	warning.awaitMetric(t, "atmostone_registration_drift", 0)

	// After a rollback, the older process is the one that counts.
	testutil.Must(t, i.Rollback(t.Context()))
	enforcing.awaitMetric(t, "atmostone_registration_drift", 0)
	wantNoWrites(t)
	if !failsClosed(t) {
		t.Error("after the rollback, the entries are those of the revision that was undone")
	}
}

func TestOldReplicaKeepsTheCABundleFreshWhenARolloutIsStuck(t *testing.T) {
	i := install(t, "")
	i.start(t)
	i.upgrade(t, "config: {mode: warn}")
	testutil.Must(t, i.start(t).Stop())
	want := registered(t).Webhooks

	editRegistration(t, func(entry *admissionregistrationv1.ValidatingWebhook) { entry.ClientConfig.CABundle = nil })
	testutil.Await(t, "the new entries, with a caBundle", func(context.Context) error {
		diff := cmp.Diff(want, registered(t).Webhooks)
		return testutil.Unless(diff == "", "%s", diff)
	})
}

func TestEditedEntriesAreMended(t *testing.T) {
	r := install(t, "").start(t)
	editRegistration(t, failOpen)
	testutil.Await(t, "an entry that fails closed", func(context.Context) error { return testutil.Unless(failsClosed(t), "all fail open") })
	r.awaitMetric(t, "atmostone_registration_drift", 0)
}

// The injector's claim to the caBundle outlives its annotation, and would keep an invalid stub of a webhook that an apply drops.
func TestUpgradeDropsWebhooksWhoseCABundleTheInjectorWrote(t *testing.T) {
	i := install(t, "")
	testutil.Must(t, i.start(t).Stop())
	want := registered(t).Webhooks

	apply := func(manager string, webhooks any) {
		patch, err := json.Marshal(map[string]any{
			"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
			"metadata": map[string]string{"name": name}, "webhooks": webhooks,
		})
		testutil.Must(t, err)
		_, err = cluster.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Patch(t.Context(), name,
			types.ApplyPatchType, patch, metav1.PatchOptions{FieldManager: manager, Force: new(true)})
		testutil.Must(t, err)
	}
	old := *want[0].DeepCopy()
	old.Name = "pod-status-1.atmostone.io"
	apply("atmostone", append(slices.Clone(want[1:]), old))
	apply("cert-manager-cainjector", []any{
		map[string]any{"name": old.Name, "clientConfig": map[string]any{"caBundle": old.ClientConfig.CABundle}},
	})

	i.start(t).awaitMetric(t, "atmostone_registration_drift", 0)
	if differences := registration.Diff(want, registered(t).Webhooks); len(differences) > 0 {
		t.Error(differences)
	}
}

func TestNoFightWithAKSOverItsSelector(t *testing.T) {
	r := install(t, "").start(t)
	exclude := func(key, value string) string {
		return editRegistration(t, func(entry *admissionregistrationv1.ValidatingWebhook) {
			entry.NamespaceSelector.MatchExpressions = append(entry.NamespaceSelector.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpNotIn, Values: []string{value}})
		})
	}
	exclude("control-plane", "true")
	version := exclude("kubernetes.azure.com/managedby", "aks")
	wantNoWrites(t)
	if got := registered(t).ResourceVersion; got != version {
		t.Errorf("the registration is at version %s, and AKS left it at %s", got, version)
	}
	if drift := r.metric(t, "atmostone_registration_drift", nil); drift != 0 {
		t.Errorf("the drift is %v, want 0", drift)
	}

	// Any other selector is reported, and not fought over either.
	exclude("team", "db")
	r.awaitMetric(t, "atmostone_registration_drift", 1)
	wantNoWrites(t)
	if selector := registered(t).Webhooks[0].NamespaceSelector; len(selector.MatchExpressions) != 3 {
		t.Errorf("the selector is now %v", selector)
	}
}

func TestOffSwitchStaysOff(t *testing.T) {
	i := install(t, "")
	running := i.start(t)
	running.awaitMetric(t, "atmostone_registration_present", 1)

	kubectl(t, "delete", "validatingwebhookconfiguration", name)
	running.awaitMetric(t, "atmostone_registration_present", 0)
	running.awaitMetric(t, "atmostone_canary_success", 0)
	// Not even a new replica with every right brings it back.
	i.start(t, "--kubeconfig="+cluster.Kubeconfig)
	i.upgrade(t, "registration: {enabled: false}")
	awaitRounds(t)
	wantNoRegistration(t)
	testutil.Must(t, running.readyz(t.Context()))

	i.upgrade(t, "")
	awaitCalled(t)
}

func TestConfigurationDoesNotOutliveItsServer(t *testing.T) {
	i := install(t, "")
	r := i.start(t) // It runs on through the uninstall, as a terminating pod does.
	awaitCalled(t)
	testutil.Must(t, i.Uninstall(t.Context()))
	r.awaitLog(t, "ValidatingWebhookConfiguration atmostone: ") // It has lost its rights.
	wantNoRegistration(t)
	const kinds = "secrets,configmaps,services,serviceaccounts,deployments,poddisruptionbudgets,roles,rolebindings,clusterroles,clusterrolebindings," +
		"flowschemas,prioritylevelconfigurations,validatingadmissionpolicies,validatingadmissionpolicybindings"
	if left := kubectl(t, "get", kinds, "--all-namespaces", "--selector=app.kubernetes.io/name="+name, "--output=name"); left != "" {
		t.Errorf("left behind:\n%s", left)
	}
}
