package doctor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"atmostone.io/atmostone/certs"
	"atmostone.io/atmostone/internal/cluster"
	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
	"atmostone.io/atmostone/webhook/registration"
)

// read is a value, or why it could not be had.
type read[T any] struct {
	value T
	err   error
}

func got[T any](value T, err error) read[T] { return read[T]{value, err} }

// examination is all that was seen.
type examination struct {
	Options
	now   time.Time
	guard kube.Guard

	canary error
	// callFailure is the API server's own word on why it cannot call the guard.
	callFailure string
	zeroGrace   probe
	forceDelete probe
	// labelled are the namespaces that choose their own mode.
	labelled read[[]metav1.ObjectMeta]
	// trash is the guard's own word, which comes with the canary.
	trash   trash.Status
	store   history.Store
	history read[*history.History]
	// machines are what the guard saw of a few nodes.
	machines read[[]machine.Machine]

	// namespace is the guard's. The rest is read only if it is known.
	namespace  string
	service    error
	deployment read[*appsv1.Deployment]
	pods       []corev1.Pod
	missing    read[[]runbook.Right]
	// admissionPolicy names the first that could not be read.
	admissionPolicy read[string]
	secret          read[*corev1.Secret]
	certManager     read[certs.CertManagerStatus]
}

// Examine checks the guard. Whatever it sends is a dry run, or a review that is not stored.
func Examine(ctx context.Context, session *kube.Session, guard kube.Guard, options Options) *Report {
	e := examination{now: session.Now(), guard: guard, Options: options}
	e.readInstall(ctx, session)
	if guard.Presence != kube.NotRegistered {
		e.readNamespaces(ctx, session)
		ordinary := e.ordinaryNamespace(session.Namespace)
		reply := e.onceRouted(ctx, func(ctx context.Context) error {
			return registration.SendCanary(ctx, session.Client.CoreV1(), registration.CanaryNamespace(guard.Client()), kube.DryRun(true))
		})
		if e.canary, e.trash = reply.Err, trash.StatusIn(reply.Warnings); e.canary != nil {
			e.callFailure = askWhyCallsFail(ctx, session, ordinary)
		}
		e.zeroGrace = probeZeroGrace(ctx, session, cmp.Or(e.Namespace, ordinary))
		e.forceDelete = e.probeForceDelete(ctx, session)
	}
	if guard.Presence == kube.Registered {
		e.store = session.History(guard)
		e.history = got(e.store.Read(ctx))
	}
	if e.reached() {
		e.machines = got(e.probeMachines(ctx, session))
	}
	return e.judge()
}

// routingLag is how long a Service may take to reach a replica that has turned ready. `helm install --wait` does not wait for that.
const routingLag = 10 * time.Second

// onceRouted sends a request, and repeats one that fails while a replica is that new.
func (e *examination) onceRouted(ctx context.Context, send func(context.Context) error) kube.Reply {
	isNew := slices.ContainsFunc(e.pods, func(pod corev1.Pod) bool {
		return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue && e.now.Sub(c.LastTransitionTime.Time) < routingLag
		})
	})
	for start := time.Now(); ; time.Sleep(routingLag / 20) {
		if reply := kube.Send(ctx, send); reply.Err == nil || !isNew || ctx.Err() != nil || time.Since(start) >= routingLag {
			return reply
		}
	}
}

// reached reports whether the API server was seen to reach the guard.
func (e *examination) reached() bool {
	return e.guard.Presence != kube.NotRegistered && e.canary == nil
}

// covers reports whether a namespace is among those that were asked about, and is judged at all.
func (e *examination) covers(namespace string) bool {
	return (e.Namespace == "" || e.Namespace == namespace) && !e.guard.Config.Exempt(namespace)
}

// readNamespaces finds those that choose their own mode.
func (e *examination) readNamespaces(ctx context.Context, session *kube.Session) {
	isMode := func(key string) bool { return strings.HasPrefix(key, policy.ModeLabel) }
	list := session.Headers(kinds.Namespace, "").List
	e.labelled.err = cluster.Each(ctx, list, metav1.ListOptions{}, func(namespace *metav1.PartialObjectMetadata) {
		if slices.ContainsFunc(slices.Collect(maps.Keys(namespace.Labels)), isMode) {
			e.labelled.value = append(e.labelled.value, namespace.ObjectMeta)
		}
	})
}

// ordinaryNamespace returns one that speaks for the cluster: it is not exempt, and has no mode of its own.
func (e *examination) ordinaryNamespace(current string) string {
	for _, name := range []string{current, metav1.NamespaceDefault, e.namespace, metav1.NamespacePublic} {
		labelled := slices.ContainsFunc(e.labelled.value, func(namespace metav1.ObjectMeta) bool { return namespace.Name == name })
		if name != "" && !labelled && !e.guard.Config.Exempt(name) {
			return name
		}
	}
	return current
}

func (e *examination) readInstall(ctx context.Context, session *kube.Session) {
	core, get, name := session.Client.CoreV1(), metav1.GetOptions{}, registration.Name
	switch service := e.guard.Client().Service; {
	case service != nil:
		e.namespace, name = service.Namespace, service.Name
	case e.guard.Presence == kube.Registered:
		return
	default:
		// With no entry to name its Service, an install that is there may say why it has registered none.
		found, err := session.Client.AppsV1().Deployments("").List(ctx,
			metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()})
		if err != nil || len(found.Items) == 0 {
			return
		}
		e.namespace = found.Items[0].Namespace
	}
	_, e.service = core.Services(e.namespace).Get(ctx, name, get)
	if e.deployment = got(session.Client.AppsV1().Deployments(e.namespace).Get(ctx, name, get)); e.deployment.err != nil {
		return
	}
	selector := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(e.deployment.value.Spec.Selector)}
	// The pods only add detail to what the Deployment says.
	if pods, err := core.Pods(e.namespace).List(ctx, selector); err == nil {
		e.pods = pods.Items
	}
	account := cmp.Or(e.deployment.value.Spec.Template.Spec.ServiceAccountName, "default")
	e.missing = got(missingRights(ctx, session, e.guard.Config, e.namespace, account))
	admission := session.Client.AdmissionregistrationV1()
	for _, name := range e.admissionPolicies() {
		_, policyErr := admission.ValidatingAdmissionPolicies().Get(ctx, name, get)
		_, bindingErr := admission.ValidatingAdmissionPolicyBindings().Get(ctx, name, get)
		if e.admissionPolicy = got(name, cmp.Or(policyErr, bindingErr)); e.admissionPolicy.err != nil {
			break
		}
	}
	e.secret = got(core.Secrets(e.namespace).Get(ctx, e.secretName(), get))
	if e.usesCertManager() {
		e.certManager = got(certs.ReadCertManagerStatus(ctx, session.Dynamic, e.namespace))
	}
}

// flag returns the value of one of the guard's flags, as the chart writes them.
func (e *examination) flag(name string) (value string) {
	if e.deployment.value == nil {
		return ""
	}
	for _, container := range e.deployment.value.Spec.Template.Spec.Containers {
		for _, arg := range container.Args {
			if rest, ok := strings.CutPrefix(arg, "--"+name+"="); ok && container.Name == registration.Name {
				value = rest
			}
		}
	}
	return value
}

func (e *examination) secretName() string { return cmp.Or(e.flag("secret"), certs.DefaultSecret) }

func (e *examination) usesCertManager() bool { return e.flag("certificates") == "cert-manager" }

func (e *examination) judge() *Report {
	report := &Report{
		Options: e.Options, Guard: e.guard,
		UnenforcedNamespaces: e.unenforced(), MissingRights: e.missing.value,
	}
	add := func(name string, check Check) Check {
		check.Name = name
		report.Checks = append(report.Checks, check)
		return check
	}
	advise := func(name string, check Check) {
		check.advisory = true
		add(name, check)
	}
	add("registration", e.checkRegistration())
	if e.guard.Presence != kube.NotRegistered {
		add("canary", e.checkCanary())
		forced, zero := add("force-delete", e.checkProbe(e.forceDelete)), add("zero-grace", e.checkProbe(e.zeroGrace))
		report.proved = (forced.Status == OK || zero.Status == OK) && forced.Status != Fault && zero.Status != Fault
		add("mode", e.checkMode())
		report.keepsDisks = add("trash", e.checkTrash()).Status == OK
		report.Protected = report.proved && report.keepsDisks && e.expected() == policy.Enforce
	}
	if e.namespace != "" {
		add("replicas", e.checkReplicas())
	}
	if e.guard.Presence == kube.Registered || e.namespace != "" {
		add("certificate", e.checkCertificate())
	}
	if e.usesCertManager() {
		add("cert-manager", e.checkCertManager())
	}
	if e.deployment.err == nil && e.deployment.value != nil {
		advise("rights", e.checkRights())
		advise("admission-policy", e.checkAdmissionPolicy())
	}
	if e.guard.Presence == kube.Registered {
		advise("history", e.checkHistory())
	}
	if e.reached() {
		advise("machines", e.checkMachines())
	}
	return report
}
