package server

import (
	"errors"
	"testing"

	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/webhook/registration"
)

const lastCanary = "atmostone_canary_last_success_timestamp_seconds"

func TestBlockedPortIsNotHiddenByFailingOpen(t *testing.T) {
	site := takeTurn(t)
	i := install(t, "")
	r := i.start(t)
	r.awaitMetric(t, "atmostone_canary_success", 1)

	site.pods.block(true)
	t.Cleanup(func() { site.pods.block(false) })
	r.awaitMetric(t, "atmostone_canary_success", 0)
	r.awaitLog(t, "cannot be reached")
	// Nothing else shows the fault.
	testutil.Must(t, r.readyz(t.Context()))
	r.awaitMetric(t, "atmostone_registration_present", 1)
	before := r.metric(t, lastCanary, nil)

	site.pods.block(false)
	r.awaitMetric(t, "atmostone_canary_success", 1)
	if after := r.metric(t, lastCanary, nil); before == 0 || after <= before {
		t.Errorf("the last success went from %v to %v", before, after)
	}
}

func TestCanaryChangesNothingAndRefusesNobodyElse(t *testing.T) {
	site := takeTurn(t)
	i := install(t, "")
	stored := func() string {
		return kubectl(t, "get", "configmap", registration.CanaryName, "--namespace", i.Namespace, "--output=yaml")
	}
	before := stored()
	if err := registration.ProbeCanary(t.Context(), site.Client.CoreV1(), i.Namespace); !errors.Is(err, registration.ErrCanaryAdmitted) {
		t.Errorf("with no guard the probe gives %v, want %v", err, registration.ErrCanaryAdmitted)
	}
	r := i.start(t)
	r.awaitMetric(t, "atmostone_canary_success", 1)
	if after := stored(); after != before {
		t.Errorf("the ConfigMap was\n%s\nand is\n%s", before, after)
	}
	// A GitOps tool finds its differences with such a dry run.
	kubectl(t, "annotate", "configmap", registration.CanaryName, "a=b", "--dry-run=server", "--namespace", i.Namespace)

	// An error that is not the guard's refusal is no success.
	kubectl(t, "delete", "configmap", registration.CanaryName, "--namespace", i.Namespace)
	r.awaitMetric(t, "atmostone_canary_success", 0)
	r.awaitLog(t, "sending the canary")
}
