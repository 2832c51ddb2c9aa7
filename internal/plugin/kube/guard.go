package kube

import (
	"context"
	"fmt"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/webhook/registration"
)

const configKey = "config.yaml"

// Presence says whether a guard is registered with the API server.
type Presence string

const (
	Registered    Presence = "registered"
	NotRegistered Presence = "not_registered"
	// PresenceUnknown means that the user may not read the registration.
	PresenceUnknown Presence = "unknown"
)

// Guard is the installed guard, and the configuration that the plugin judges by.
type Guard struct {
	Presence Presence `json:"presence"`
	// Origin names the file or the ConfigMap that Config came from. It is empty for the defaults.
	Origin string `json:"configuration,omitempty"`
	// WhyDefaults says why there is no Origin.
	WhyDefaults string `json:"whyDefaults,omitempty"`

	Config policy.Config `json:"-"`
	// Dials is the guard's own setting of the witness. In Config it is off.
	Dials bool `json:"-"`
	// ConfigErr is why the ConfigMap of a guard in the cluster could not be used.
	ConfigErr error `json:"-"`
	// Registration is nil if there is none, or it may not be read. It may have no entries.
	Registration *admissionregistrationv1.ValidatingWebhookConfiguration `json:"-"`
}

// findGuard reads the registration, and the configuration from file or else from the guard's ConfigMap.
// It is each verb's first request, so its error is the one for a cluster that cannot be reached.
func (s *Session) findGuard(ctx context.Context, file string) (Guard, error) {
	g := Guard{Presence: NotRegistered, Origin: file}
	var err error
	if g.Config, err = config.Load(file); err != nil {
		return Guard{}, err
	}
	stored, err := s.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, registration.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsForbidden(err):
		g.Presence = PresenceUnknown
	case err == nil:
		g.Registration = stored
		if len(stored.Webhooks) > 0 {
			g.Presence = Registered
		}
	case !apierrors.IsNotFound(err):
		return Guard{}, fmt.Errorf("asking the API server: %w", err)
	}
	if file == "" {
		s.adoptConfig(ctx, &g)
	}
	// The plugin never dials a node. See ProbeNode.
	g.Dials, g.Config.Witness = g.Config.Witness, false
	return g, nil
}

func (s *Session) adoptConfig(ctx context.Context, g *Guard) {
	switch service := g.Client().Service; {
	case g.Presence == PresenceUnknown:
		g.WhyDefaults = "you may not read atmostone's registration"
	case g.Presence == NotRegistered:
		g.WhyDefaults = "atmostone is not registered"
	case service == nil:
		g.WhyDefaults = "atmostone runs outside the cluster"
	default:
		origin := fmt.Sprintf("ConfigMap %s/%s", service.Namespace, service.Name)
		stored, err := s.Client.CoreV1().ConfigMaps(service.Namespace).Get(ctx, service.Name, metav1.GetOptions{})
		var installed policy.Config
		if err == nil {
			installed, err = config.Parse(configKey, []byte(stored.Data[configKey]))
		}
		if err != nil {
			g.ConfigErr, g.WhyDefaults = err, fmt.Sprintf("%s could not be used (%s)", origin, Cause(err))
			return
		}
		g.Config, g.Origin = installed, origin
	}
}

// Client returns how the API server calls the guard. It is empty unless the guard is Registered.
func (g Guard) Client() admissionregistrationv1.WebhookClientConfig {
	if g.Presence != Registered {
		return admissionregistrationv1.WebhookClientConfig{}
	}
	return g.Registration.Webhooks[0].ClientConfig
}

// Caveat says that the defaults stand in for the guard's configuration. It is empty if they do not.
func (g Guard) Caveat() string {
	if g.WhyDefaults == "" {
		return ""
	}
	return "Using the default configuration, since " + g.WhyDefaults + "."
}
