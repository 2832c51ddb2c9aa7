package doctor

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/runbook"
	"atmostone.io/atmostone/webhook/registration"
)

func (e *examination) checkRegistration() Check {
	const object = "the ValidatingWebhookConfiguration " + registration.Name
	switch stored := e.guard.Registration; {
	case e.guard.Presence == kube.PresenceUnknown:
		return result(NotChecked, "you may not read %s", object)
	case stored == nil && e.namespace != "":
		return result(Fault, "%s is gone, which turns atmostone off", object).
			cure("atmostone never recreates it. Upgrade the Helm release with registration.enabled=true, or apply the manifests again.")
	case stored == nil:
		return result(Fault, "%s does not exist", object).cure("Install atmostone, with its Helm chart or its plain manifests.")
	case len(stored.Webhooks) == 0:
		cure := "A replica fills them in once it has a certificate."
		if !e.guard.Config.GKEAutopilot {
			cure += " " + policy.AutopilotCure
		}
		return e.withLog(result(Fault, "%s has no webhooks", object), cure)
	}
	differences := registration.Diff(registration.Entries(e.guard.Config, e.guard.Client()), e.guard.Registration.Webhooks)
	switch {
	case len(differences) == 0 && !registration.IsRandom(registration.Paths(e.guard.Registration.Webhooks)[0]):
		return result(Warning, "the webhooks call at a path that can be guessed, so any pod can send atmostone a made-up review").
			cure("atmostone chooses a random one when its rollout has finished. " +
				"With registration.external, generate the registration again.")
	case len(differences) == 0 && e.guard.Config.GKEAutopilot:
		return result(OK, "the webhooks match the configuration. %s", strings.TrimSuffix(policy.AutopilotGaps, "."))
	case len(differences) == 0:
		return result(OK, "the webhooks match the configuration")
	case e.guard.Origin == "":
		return result(NotChecked, "the webhooks are not those of the default configuration").
			cure("Pass atmostone's configuration with --config.")
	}
	detail := differences[0]
	if len(differences) > 1 {
		detail += fmt.Sprintf(", and %d more", len(differences)-1)
	}
	return e.withLog(result(Fault, "%s", detail),
		"A replica fixes its webhooks within seconds, unless a rollout is stuck, the webhooks are external, "+
			"or this plugin is of another version.")
}

// withLog gives a cure that ends in the guard's log, where the guard is in the cluster.
func (e *examination) withLog(check Check, text string) Check {
	if e.namespace == "" {
		return check.cure(text)
	}
	return check.cure(text+" Read atmostone's log:", runbook.Kubectl(e.namespace, "logs", "deployment/"+registration.Name))
}

func (e *examination) checkCanary() Check {
	switch {
	case e.canary == nil:
		return result(OK, "the API server reaches atmostone")
	case e.callFailure != "":
		return e.unreachable(e.callFailure)
	case errors.Is(e.canary, registration.ErrCanaryAdmitted):
		return e.withLog(result(Fault, "the API server admitted a dry run that atmostone always refuses, so it does not reach it"),
			"Check that a replica is ready, and that the control plane may reach its port.")
	}
	return notChecked("sending the canary", e.canary)
}

// callFaults put the API server's errors into words. The first that matches counts.
var callFaults = []struct {
	signs       []string
	cause, cure string
}{
	{[]string{"x509:", "tls:", "root certificates"}, "the TLS handshake fails",
		"The registered caBundle must vouch for the serving certificate, and atmostone must accept the API server's."},
	{[]string{"no endpoints", "connection refused"}, "nothing listens there", "Bring a replica back."},
	{[]string{"not found"}, "its Service is gone", "Install atmostone again, or delete the registration that it left behind."},
	{[]string{"deadline exceeded", "timeout", "Timeout", "no route"}, "the call times out",
		"Let the control plane reach atmostone's port, through the firewall and any NetworkPolicy. " +
			"On an overlay network, set hostNetwork=true."},
}

// requestLine starts the error of a failed call. It always has the word "timeout" in its URL.
var requestLine = regexp.MustCompile(`^Post "[^"]*": `)

func (e *examination) unreachable(failure string) Check {
	failure = requestLine.ReplaceAllString(failure, "")
	for _, fault := range callFaults {
		if slices.ContainsFunc(fault.signs, func(sign string) bool { return strings.Contains(failure, sign) }) {
			return e.withLog(result(Fault, "the API server cannot call atmostone: %s", fault.cause), fault.cure)
		}
	}
	return e.withLog(result(Fault, "the API server cannot call atmostone: %s", runbook.Excerpt(failure)), "Find out why the call fails.")
}

// checkProbe takes only the guard's own denial for protection.
func (e *examination) checkProbe(p probe) Check {
	inMode := func(mode policy.Mode, detail string) Check {
		if mode == e.expected() {
			return result(OK, detail, p.what)
		}
		return result(Fault, detail, p.what).cure(e.modeCure())
	}
	failure, callFailed := p.reply.CallFailure()
	switch {
	case p.what == "" && len(e.otherModes()) > 0:
		return result(Skipped, "there is no running stateful pod to try it on, unless in a namespace with another mode")
	case p.what == "":
		return result(Skipped, "there is no running stateful pod to try it on")
	case p.reply.Denied():
		return inMode(policy.Enforce, "atmostone refused %s")
	case callFailed:
		check := e.unreachable(failure)
		check.Detail = p.what + " was refused only because the call to atmostone failed"
		return check
	case p.reply.Err != nil:
		return notChecked("a dry run of "+p.what, p.reply.Err)
	case p.reply.Outcome == policy.WouldDeny && p.reply.Mode == policy.WarnOnly:
		return inMode(policy.WarnOnly, "%s was admitted with a warning: warn mode")
	case e.canary == nil:
		return inMode(policy.Audit, "%s was admitted silently: audit mode, or an exemption")
	case e.expected() == policy.Audit && e.checkCanary().Status == NotChecked:
		return result(NotChecked, "%s was admitted silently: audit mode, or the API server does not reach atmostone", p.what)
	}
	return result(Fault, "%s was admitted, and atmostone was not asked or did not object", p.what)
}
