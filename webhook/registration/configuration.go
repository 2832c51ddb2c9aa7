package registration

import (
	"fmt"
	"net/url"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// RevisionAnnotation on the configuration names the replicas that may write
	// its entries: those that were started with the same revision.
	RevisionAnnotation = "atmostone.io/revision"

	// aksAnnotation stops AKS from adding a namespaceSelector to each entry.
	// With any selector, an object whose Namespace is gone cannot be deleted.
	aksAnnotation = "admissions.enforcer/disabled"
)

// Configuration returns the whole ValidatingWebhookConfiguration for entries, for people to read and apply.
func Configuration(entries []registrationv1.ValidatingWebhook) *registrationv1.ValidatingWebhookConfiguration {
	return &registrationv1.ValidatingWebhookConfiguration{
		TypeMeta: configurationType(),
		ObjectMeta: metav1.ObjectMeta{
			Name:        Name,
			Labels:      map[string]string{"app.kubernetes.io/name": Name},
			Annotations: map[string]string{aksAnnotation: "true"},
		},
		Webhooks: withoutDefaults(entries),
	}
}

// withoutDefaults leaves out what the API server fills in.
func withoutDefaults(entries []registrationv1.ValidatingWebhook) (short []registrationv1.ValidatingWebhook) {
	for _, entry := range entries {
		entry := entry.DeepCopy()
		entry.MatchPolicy = nil
		if entry.NamespaceSelector.Size() == 0 {
			entry.NamespaceSelector = nil
		}
		if entry.ObjectSelector.Size() == 0 {
			entry.ObjectSelector = nil
		}
		for i := range entry.Rules {
			entry.Rules[i].Scope = nil
		}
		short = append(short, *entry)
	}
	return short
}

func configurationType() metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: registrationv1.SchemeGroupVersion.String(), Kind: "ValidatingWebhookConfiguration"}
}

// ServiceClient tells the API server to call the guard through a Service.
func ServiceClient(namespace, name string, port int32) registrationv1.WebhookClientConfig {
	return registrationv1.WebhookClientConfig{
		Service: &registrationv1.ServiceReference{Namespace: namespace, Name: name, Port: &port, Path: new(FixedPath)},
	}
}

// URLClient tells the API server to call the guard at the host and port of u.
func URLClient(u *url.URL) registrationv1.WebhookClientConfig {
	return registrationv1.WebhookClientConfig{URL: new(u.Scheme + "://" + u.Host + FixedPath)}
}

// ParseURL accepts https://HOST[:PORT], and ignores [FixedPath] after it.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Scheme != "https" || u.Hostname() == "":
		return nil, fmt.Errorf("%q is not of the form https://HOST:PORT", text)
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return nil, fmt.Errorf("%q has a user, a query or a fragment, which the API server does not allow", u.Redacted())
	case u.Path != "" && u.Path != "/" && u.Path != FixedPath:
		return nil, fmt.Errorf("%q has a path, and the guard chooses its own", text)
	}
	return u, nil
}
