package registration

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	registrationv1client "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"k8s.io/client-go/util/retry"

	"atmostone.io/atmostone/policy"
)

const (
	fieldManager = "atmostone"
	// autopilotRefusal is in the answer of GKE's own webhook.
	autopilotRefusal = "pairs are not allowed in webhook rules"
)

type Options struct {
	Client registrationv1client.ValidatingWebhookConfigurationInterface
	// Entries is what should be registered, without a caBundle. The registrar chooses their path.
	Entries []registrationv1.ValidatingWebhook
	// Revision is compared with the configuration's RevisionAnnotation. The
	// default, none, matches a configuration that has no such annotation.
	Revision string
	// ObserveOnly leaves the entries and their caBundle to somebody else.
	ObserveOnly bool
	// RollingOut reports whether a replica of another version may be serving. Nil means never.
	RollingOut func(context.Context) (bool, error)
	Log        *slog.Logger
	Metrics    prometheus.Registerer
}

// A Registrar keeps the entries of an existing configuration applied, and
// reports on them. Sync is for one goroutine.
type Registrar struct {
	options Options
	report  *report
	gate    *gate
	// appliedVersion is the resourceVersion that our last apply left. What
	// still differs there belongs to somebody else, and a second apply would
	// not change it.
	appliedVersion string
}

// NewRegistrar returns a Registrar that does nothing until Sync is called.
func NewRegistrar(o Options) *Registrar {
	return &Registrar{options: o, report: newReport(o.Log, o.Metrics), gate: newGate(o)}
}

// A BundleFunc returns the PEM caBundle to register, given the registered one.
type BundleFunc func(registered []byte) []byte

// State is what the API server has been told.
type State struct {
	// CABundles has each distinct caBundle of the entries. It is empty when
	// nothing is registered.
	CABundles [][]byte
}

// Sync reads the configuration and fixes it. One that has been deleted stays
// deleted: that is the off switch.
//
// The state is nil only if the configuration could not be read. It comes with
// an error if it could not be written.
func (r *Registrar) Sync(ctx context.Context, bundle BundleFunc) (*State, error) {
	var state *State
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		stored, err := r.options.Client.Get(ctx, Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			state = &State{}
			r.gate.note(nil)
			r.report.absent()
			return nil
		} else if err != nil {
			return err
		}
		if !r.options.ObserveOnly {
			stored, err = r.fix(ctx, stored, bundle)
		}
		state = &State{CABundles: caBundles(stored.Webhooks)}
		r.gate.note(stored.Webhooks)
		r.report.found(len(stored.Webhooks), Diff(At(firstPath(stored.Webhooks), r.options.Entries), stored.Webhooks))
		return err
	})
	if err != nil && strings.Contains(err.Error(), autopilotRefusal) {
		err = fmt.Errorf("%s %w", policy.AutopilotCure, err)
	}
	if err != nil {
		return state, fmt.Errorf("ValidatingWebhookConfiguration %s: %w", Name, err)
	}
	return state, nil
}

// fix returns the configuration as it is afterwards, also when it fails.
func (r *Registrar) fix(
	ctx context.Context, stored *registrationv1.ValidatingWebhookConfiguration, bundle BundleFunc,
) (*registrationv1.ValidatingWebhookConfiguration, error) {
	// Another revision's entries stay. This replica may serve for long yet, if
	// the rollout is stuck, so its CA must stay in their bundle.
	entries := stored.Webhooks
	if stored.Annotations[RevisionAnnotation] == r.options.Revision || len(entries) == 0 {
		entries = At(r.choosePath(ctx, firstPath(entries)), r.options.Entries)
	}
	registered := caBundles(stored.Webhooks)
	caBundle := bundle(bytes.Join(registered, []byte("\n")))

	bundleInPlace := len(registered) == 1 && bytes.Equal(registered[0], caBundle)
	entriesInPlace := stored.ResourceVersion == r.appliedVersion && firstPath(entries) == firstPath(stored.Webhooks) ||
		len(Diff(entries, stored.Webhooks)) == 0
	if bundleInPlace && entriesInPlace {
		return stored, nil
	}

	patch, err := json.Marshal(applyPatch(stored, slices.Concat(entries, retired(stored.Webhooks, entries)), caBundle))
	if err != nil {
		return stored, err
	}
	force := metav1.PatchOptions{FieldManager: fieldManager, Force: new(true)}
	applied, err := r.options.Client.Patch(ctx, Name, types.ApplyPatchType, patch, force)
	if err != nil {
		return stored, err
	}
	if applied, err = r.removeLeftovers(ctx, applied, entries); err != nil {
		return stored, err
	}
	r.appliedVersion = applied.ResourceVersion
	r.options.Log.Info("applied the webhooks", "entries", len(entries),
		"entriesChanged", !entriesInPlace, "caBundleChanged", !bundleInPlace)
	return applied, nil
}

func firstPath(entries []registrationv1.ValidatingWebhook) string {
	return append(Paths(entries), "")[0]
}

// choosePath keeps a random path, and replaces any other. The fixed one stays until every replica can answer at another.
func (r *Registrar) choosePath(ctx context.Context, registered string) string {
	if IsRandom(registered) {
		return registered
	}
	if r.options.RollingOut != nil && (registered == FixedPath || registered == "") {
		rolling, err := r.options.RollingOut(ctx)
		if err != nil {
			r.options.Log.Warn("cannot tell whether a rollout is under way", "error", err)
		}
		if rolling || err != nil && registered == FixedPath {
			return FixedPath
		}
	}
	return RandomPath()
}

func isLeftover(entry registrationv1.ValidatingWebhook, wanted []registrationv1.ValidatingWebhook) bool {
	return isOurs(entry) && !slices.ContainsFunc(wanted, hasName(entry.Name))
}

// retired returns the guard's entries that are no longer wanted, changed to match nothing. An apply cannot drop them: it would
// leave in force those that kubectl once wrote, and fail on those whose caBundle cert-manager's injector once wrote.
func retired(stored, wanted []registrationv1.ValidatingWebhook) (entries []registrationv1.ValidatingWebhook) {
	for _, entry := range stored {
		if isLeftover(entry, wanted) {
			entry.MatchConditions = matchConditions(never)
			entries = append(entries, entry)
		}
	}
	return entries
}

// removeLeftovers takes out the entries that an apply has retired.
func (r *Registrar) removeLeftovers(
	ctx context.Context, stored *registrationv1.ValidatingWebhookConfiguration, wanted []registrationv1.ValidatingWebhook,
) (*registrationv1.ValidatingWebhookConfiguration, error) {
	var removals []string
	for i, entry := range slices.Backward(stored.Webhooks) {
		if isLeftover(entry, wanted) {
			removals = append(removals, fmt.Sprintf(`{"op":"remove","path":"/webhooks/%d"}`, i))
		}
	}
	if len(removals) == 0 {
		return stored, nil
	}
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/resourceVersion","value":%q},%s]`,
		stored.ResourceVersion, strings.Join(removals, ","))
	return r.options.Client.Patch(ctx, Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
}

// applyPatch holds only for the very object that was read. It fails if the
// revision has moved on since, and never creates.
func applyPatch(
	stored *registrationv1.ValidatingWebhookConfiguration, entries []registrationv1.ValidatingWebhook, caBundle []byte,
) *registrationv1.ValidatingWebhookConfiguration {
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].ClientConfig.CABundle = caBundle
		// Some platforms set this field. To own it without need would be to fight them for ever.
		if selector := withoutAKS(entries[i].NamespaceSelector); selector.Size() == 0 {
			entries[i].NamespaceSelector = nil
		}
	}
	return &registrationv1.ValidatingWebhookConfiguration{
		TypeMeta:   configurationType(),
		ObjectMeta: metav1.ObjectMeta{Name: Name, UID: stored.UID, ResourceVersion: stored.ResourceVersion},
		Webhooks:   entries,
	}
}

func caBundles(entries []registrationv1.ValidatingWebhook) [][]byte {
	var bundles [][]byte
	for _, entry := range entries {
		if !slices.ContainsFunc(bundles, func(b []byte) bool { return bytes.Equal(b, entry.ClientConfig.CABundle) }) {
			bundles = append(bundles, entry.ClientConfig.CABundle)
		}
	}
	return bundles
}
