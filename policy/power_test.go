package policy_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/machine"
)

func (w world) powered(reading machine.Reading) world { w.power = reading; return w }

func readingPower(selector machine.Selector) policy.Config {
	config := defaults()
	config.Power = machine.PowerSettings{URL: "http://prometheus.invalid", Selector: selector}
	return config
}

func TestPowerThatIsOnCountsAsTheWitnessAndNoOtherReadingCounts(t *testing.T) {
	config := readingPower(`on{node="${node}"}`)
	forAll(t, func(d dice, w world, request policy.Request, without *policy.Decision) bool {
		other := pick(d, machine.Off, machine.Stale, machine.Missing, machine.Unknown)
		return outcome(w.powered(other).decide(config, request)) == outcome(without) &&
			outcome(w.powered(machine.Up).decide(config, request)) == outcome(w.hearing(machine.Up).decide(defaults(), request))
	})
}

func TestPowerIsShownAndRecorded(t *testing.T) {
	withUUID := func(n *corev1.Node) { n.Status.NodeInfo.SystemUUID = "ec2a" }
	config := readingPower(`on{uuid="${systemUUID}"}`)
	d := with(pod(), silentNode(withUUID)).powered(machine.Up).served(t, config, update(silentNode(withUUID), silentNode(withUUID, tainted)))
	if d.Outcome != policy.Deny || d.Node.Power != machine.Up || !strings.Contains(d.Runbook.String(), "Its power was on at 2030-01-02T03:00:00Z") {
		t.Errorf("on a silent node, got %+v", d)
	}
	d = with(readyNode(withUUID)).powered(machine.Up).served(t, config, force(pod()))
	if !strings.Contains(strings.Join(d.Tokens(), " "), "=power,up,") || strings.Contains(d.Runbook.String(), "power") {
		t.Errorf("on a Ready node, want a token and no sentence, got %+v", d)
	}
	if d = with(silentNode()).powered(machine.Up).served(t, config, force(pod())); d.Node.Power != machine.Missing {
		t.Errorf("a node with no UUID got the power state %q", d.Node.Power)
	}
}

func TestTheShutdownTaintCanBeRequired(t *testing.T) {
	config := defaults()
	config.Power.RequireShutdownTaint = true
	for _, e := range []example{
		{"without it", with(pod()), update(silentNode(), silentNode(tainted)), policy.Deny},
		{"added by the same request", with(pod()), update(silentNode(), silentNode(shutDown, tainted)), policy.Deny},
		{"with it", with(pod()), update(silentNode(shutDown), silentNode(shutDown, tainted)), policy.Warn},
		{"with it, and a fresh Lease", with(pod(), lease(time.Second)), update(silentNode(shutDown), silentNode(shutDown, tainted)), policy.Deny},
		{"acknowledged", with(pod()), update(justAcked(silentNode()), justAcked(silentNode(tainted))), policy.Warn},
		{"by automation", with(pod()), by(controller, update(silentNode(), silentNode(tainted))), policy.Admit},
	} {
		d := e.world.decideTwice(t, config, e.request)
		if d.Outcome != e.want || e.name == "without it" && !strings.Contains(d.Runbook.String(), "requireShutdownTaint") {
			t.Errorf("%s: want %s, got %+v", e.name, e.want, d)
		}
	}
}
