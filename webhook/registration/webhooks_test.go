package registration

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/validation"
	"sigs.k8s.io/yaml"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
)

// Of any other kind the decoder keeps only the metadata, so a rule about it would never fire.
func TestEveryRegisteredKindIsDecoded(t *testing.T) {
	// These subresources carry an object of their parent's kind.
	parent := strings.NewReplacer("/status", "", "/finalize", "")
	for _, entry := range Entries(config.Default(), ServiceClient("atmostone", "atmostone", 443)) {
		for _, rule := range entry.Rules {
			for _, resource := range rule.Resources {
				// Of a data owner and a disk, the rules read only the metadata.
				isOwner := slices.ContainsFunc(config.Default().DataOwners, func(o disks.Owner) bool {
					return o.Resource == resource+"."+rule.APIGroups[0]
				}) || slices.ContainsFunc(config.Default().Storage, func(s disks.Storage) bool {
					return s.Resource == resource+"."+rule.APIGroups[0]
				})
				if !isOwner && !slices.ContainsFunc(kinds.All(), func(k *kinds.Kind) bool {
					return k.Plural == parent.Replace(resource) && (k.Resource().Group == rule.APIGroups[0] || strings.Contains(k.Plural, "/"))
				}) {
					t.Errorf("%s takes %s in the group %q, which is not in the table of kinds", entry.Name, resource, rule.APIGroups[0])
				}
			}
		}
	}
}

// A security review reads all of it, as `atmostone registration` prints it.
func TestTheDefaultRegistrationIsSmall(t *testing.T) {
	const maxWebhooks, maxBytes = 20, 62_000
	entries := At(RandomPath(), Entries(config.Default(), ServiceClient("atmostone", "atmostone", 443)))
	text, err := yaml.Marshal(Configuration(entries))
	if err != nil || len(entries) > maxWebhooks || len(text) > maxBytes {
		t.Errorf("it has %d webhooks in %d bytes (%v), want at most %d in %d", len(entries), len(text), err, maxWebhooks, maxBytes)
	}
}

// A client-side apply stores the whole object in an annotation.
func TestTheRegistrationFitsAnAnnotationWithTwentyMoreLabels(t *testing.T) {
	config := config.Default()
	for i := range 20 {
		config.Markers = append(config.Markers, policy.Marker{Key: fmt.Sprint("example.com/member-", i)})
	}
	text, err := json.Marshal(Configuration(Entries(config, ServiceClient("atmostone", "atmostone", 443))))
	if err != nil || len(text) > validation.TotalAnnotationSizeLimitB {
		t.Errorf("it has %d bytes (%v)", len(text), err)
	}
}
