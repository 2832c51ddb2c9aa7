package apiserver_test

import (
	"context"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/webhook/registration"
)

// failsClosed is a case that is refused for as long as a default guard is registered, up or down.
const failsClosed = "force on an Unreachable node"

// TestInTurns shares one cluster between checks that each start their own guards, and stage under their own prefix.
func TestInTurns(t *testing.T) {
	cluster := controlplane.ForTest(t, controlplane.Options{AuditPolicy: auditPods})
	probe := stage(t, cluster, "probe", pick(t, failsClosed))[0]
	turn := func(name string, check func(*testing.T, *controlplane.ControlPlane)) {
		t.Run(name, func(t *testing.T) { check(t, cluster) })
		unregister(t, cluster, probe)
		mustBeGone(t, cluster.Client.CoreV1().ConfigMaps(metav1.NamespaceDefault).Delete(t.Context(), history.Name, metav1.DeleteOptions{}))
	}

	// The flood would starve the API servers of the other tests.
	turn("hostile input", checkHostileInput)
	t.Parallel()
	turn("the audit trail", checkAuditTrail)
	turn("only the plugin is sent tokens", checkTokens)
	turn("repeats share an Event", checkRepeatedEvents)
	turn("what else can fail closed", checkFailClosed)
	turn("the end of a claim under each setting", checkEndOfAClaim)
	turn("pasting the way out for a claim that waits", checkWayOutForAClaim)
	turn("an acknowledgement counts from when it was set", checkAcknowledgementAge)
	turn("of replicas that see an overlap, one reports it", checkOneReportOfAnOverlap)
	turn("deleting the CRD of a storage system", checkStorageCRDDelete)
	// This is last, since staging needs the CRD.
	turn("deleting a CRD", checkCRDDelete)
}

// unregister removes what a killed guard has left, and waits until the API server admits a scene of the case failsClosed.
func unregister(t *testing.T, cluster *controlplane.ControlPlane, probe *cases.Scene) {
	t.Helper()
	configurations := cluster.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	mustBeGone(t, configurations.Delete(t.Context(), registration.Name, metav1.DeleteOptions{}))
	testutil.Await(t, "the API server to forget the guard", func(context.Context) error {
		refusal := play(t, probe, cases.DryRun).Refusal
		return testutil.Unless(refusal == "", "%s", refusal)
	})
}

// mustBeGone takes the result of a delete.
func mustBeGone(t *testing.T, err error) {
	t.Helper()
	if !apierrors.IsNotFound(err) {
		testutil.Must(t, err)
	}
}
