package registration

import (
	"crypto/rand"
	"net/url"
	"regexp"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/utils/ptr"
)

// The API server shows no credentials to a webhook by default. So the guard answers only at a random path, which
// nothing but the registration holds.

// FixedPath is where replicas of 0.2.0 answer, and so the path while one of them may be serving.
const FixedPath = "/validate"

// RandomPath returns a new one.
func RandomPath() string { return FixedPath + "/" + strings.ToLower(rand.Text()) }

// IsRandom reports whether a path is as hard to guess as one from [RandomPath].
var IsRandom = regexp.MustCompile(`^` + FixedPath + `/[a-z0-9]{26,}$`).MatchString

// Paths returns each path at which the guard's own entries call.
func Paths(entries []registrationv1.ValidatingWebhook) (paths []string) {
	for _, entry := range entries {
		if path := pathOf(entry.ClientConfig); isOurs(entry) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func isOurs(entry registrationv1.ValidatingWebhook) bool {
	return strings.HasSuffix(entry.Name, nameSuffix)
}

func pathOf(client registrationv1.WebhookClientConfig) string {
	if client.Service != nil {
		return ptr.Deref(client.Service.Path, "")
	}
	if u, err := url.Parse(ptr.Deref(client.URL, "")); err == nil {
		return u.Path
	}
	return ""
}

// At returns copies of the entries that call at another path.
func At(path string, entries []registrationv1.ValidatingWebhook) []registrationv1.ValidatingWebhook {
	entries = slices.Clone(entries)
	for i, entry := range entries {
		client := entry.ClientConfig.DeepCopy()
		if client.Service != nil {
			client.Service.Path = &path
		} else {
			client.URL = new(strings.TrimSuffix(*client.URL, pathOf(*client)) + path)
		}
		entries[i].ClientConfig = *client
	}
	return entries
}
