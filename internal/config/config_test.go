package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"atmostone.io/atmostone/internal/dev/manual"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

func parse(t *testing.T, text string) policy.Config {
	t.Helper()
	config, err := Parse("c.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// testdata/every-key.yaml must open, with this meaning, in every later release.
func TestEveryKeyAsPeopleSaveIt(t *testing.T) {
	data, err := os.ReadFile("testdata/every-key.yaml")
	if err != nil {
		t.Fatal(err)
	}
	want := policy.Config{
		Mode: policy.WarnOnly, RuleModes: map[policy.Rule]policy.Mode{policy.RuleForceDelete: policy.Enforce, policy.RuleVolume: policy.Audit},
		ModeFloor: policy.WarnOnly, ExemptNamespaces: []string{"kube-system", "2024"},
		Owners:     []schema.GroupKind{{Group: "apps", Kind: "StatefulSet"}, {Group: "example.com", Kind: "Quorum"}},
		Markers:    []policy.Marker{{Key: "example.com/identity"}, {Key: "tier", Value: "db"}},
		Automation: []policy.UserPattern{"system:*", "ci"}, People: []policy.UserPattern{"system:serviceaccount:ui:*", "portal"},
		Trusted: []policy.Trust{
			{User: "system:serviceaccount:openshift-machine-api:machine-api-controllers", NodeStates: []machine.NodeState{machine.Unreachable}},
			{User: "system:serviceaccount:piraeus-datastore:ha-controller", NodeStates: []machine.NodeState{machine.NotReady, machine.Unreachable}},
			{User: "fencer", AnyState: true}, {User: "suspender", NodeStates: []machine.NodeState{machine.Ready}},
		},
		AcknowledgementTTL: 90 * time.Minute, DenyAutomatedZeroGrace: true,
		DataOwners:     append(Default().DataOwners, disks.Owner{Resource: "queues.example.com", Kind: "Queue", Claims: "queue=${name}"}),
		Storage:        Default().Storage,
		ClaimOperators: append(Default().ClaimOperators, "resizer"), Disks: Default().Disks, Deployers: Default().Deployers, Finalizers: Default().Finalizers,
		RequireReason: true, Contact: "#storage-oncall",
		Power: machine.PowerSettings{
			URL: "https://prometheus.example.com", Selector: `power{node="${node}"}`, MaxAge: 3 * time.Minute, CAFile: "/ca", TokenFile: "/token", RequireShutdownTaint: true,
		},
	}
	want.FailClosed.NodeDelete, want.FailClosed.ClaimDelete, want.FailClosed.ProtectedClaimDelete = true, true, true
	text := string(data)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for name, text := range map[string]string{
		"plain": text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "BOM": "\ufeff" + text, "UTF-16": utf16, "document marks": "---\n" + text + "---\n# end\n",
	} {
		if diff := cmp.Diff(want, parse(t, text)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAFailClosedListReplacesTheDefault(t *testing.T) {
	for text, want := range map[string]bool{"{}": true, "failClosed: []": false, "failClosed: [claim-delete]": false, "failClosed: [node-delete]": true} {
		if got := parse(t, text).FailClosed.NodeDelete; got != want {
			t.Errorf("%s: node-delete is %t", text, got)
		}
	}
}

func TestTheTrashsBounds(t *testing.T) {
	for text, want := range map[string]disks.Retention{
		"{}":                   {Min: time.Hour, Max: 168 * time.Hour},
		"{min: 0, max: 2h}":    {Max: 2 * time.Hour},
		"{max: 10m}":           {Min: 10 * time.Minute, Max: 10 * time.Minute},
		"{min: 720h}":          {Min: 720 * time.Hour, Max: 720 * time.Hour},
		"{max: 0}":             {},
		`{min: 1h, max: "0s"}`: {},
	} {
		if got := parse(t, "disks: {trash: "+text+"}").Disks.Trash; got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

func TestTheDefaults(t *testing.T) {
	documented, err := manual.Page("docs/configuration.md").Block("yaml", "Configuration")
	testutil.Must(t, err)
	for _, text := range []string{"", "# nothing\n", "{}", "---\n", "exemptNamespaces:\n#  - x\nmembers:\n", documented} {
		if diff := cmp.Diff(Default(), parse(t, text), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%q (-want +got):\n%s", text, diff)
		}
	}
}

func TestAFaultIsNamedWithItsPlaceAndTheChoices(t *testing.T) {
	var names []string
	for _, rule := range slices.Sorted(slices.Values(policy.Rules())) {
		names = append(names, string(rule))
	}
	rules := strings.Join(names, ", ")
	for text, want := range map[string]string{
		"mode: enforced":                                             `c.yaml:1:7: mode: want one of enforce, warn, audit, got "enforced"`,
		"disks: {trash: {max: 7d}}":                                  `max: want 0, or a duration of at least 1s in s, m or h, such as 168h for a week, got "7d"`,
		"disks: {trash: {max: -1h}}":                                 "want 0, or a duration",
		"disks: {trash: {min: 3h, max: 2h}}":                         "disks.trash: min is 3h0m0s, which is more than max, 2h0m0s",
		"disks: {protected: {namespaces: ['*-prod']}}":               `want the name of a namespace, or the start of one followed by "*", got "*-prod"`,
		"disks: {disposable: {storageClasses: ['']}}":                "want the name of a StorageClass",
		"failClosed: [pods]":                                         "want one of claim-delete, node-delete, protected-claim-delete",
		"disks: {extraDataOwners: [{resource: queues, kind: Q}]}":    "want the name of a CRD",
		"disks: {extraDataOwners: [{resource: queues.example.com}]}": "want both resource and kind",
		"disks: {extraDataOwners: [{claims: 'queue=x'}]}":            "want a label selector with ${name} in it",
		"contact: \"ask\\n  kubectl delete ns db\"":                  `contact: want one line of plain text, of at most 256 characters, got "ask\n  kubectl delete ns db"`,
		"mode: [warn]":                                   `c.yaml:1:7: mode: want one of enforce, warn, audit, got a list`,
		"mode: warn\nmode: audit":                        `c.yaml:2:1: mode is already set on line 1`,
		"Mode: warn":                                     `c.yaml:1:1: unknown key "Mode"; the keys are acknowledgementTTL, automation, `,
		"rules:\n  forceDelete: warn":                    `c.yaml:2:3: rules: unknown key "forceDelete"; the keys are ` + rules,
		"rules: warn":                                    `c.yaml:1:8: rules: want a map with the keys ` + rules,
		"- mode":                                         `c.yaml:1:1: want a map with the keys `,
		"witness: no":                                    `c.yaml:1:10: witness: want true or false, without quotes, got "no"`,
		"witness: 3\nmode: \"\\e[2J\"":                   "got \"3\"\nc.yaml:2:7: mode: want one of enforce, warn, audit, got \"\\x1b[2J\"",
		"acknowledgementTTL: 60":                         `acknowledgementTTL: want a duration of at least 2s, such as 30m or 2h, got "60"`,
		"acknowledgementTTL: -1h":                        `want a duration`,
		"exemptNamespaces: db":                           `exemptNamespaces: want a list, got "db"`,
		"exemptNamespaces: [db, 'team-*']":               `c.yaml:1:24: exemptNamespaces[1]: want the name of a namespace, got "team-*"`,
		"members: {owners: [apps/v1/Set]}":               `members.owners[0]: want GROUP/Kind with no version`,
		"members: {owners: [apps/v1]}":                   `members.owners[0]: want GROUP/Kind`,
		"members: {extraLabels: ['a b']}":                `members.extraLabels[0]: want a label, as KEY or KEY=VALUE`,
		"members: {labels: [a=]}":                        `want a label`,
		"presets: {longhorm: true}":                      `the keys are cloudnativepg, elastic, kubeblocks, `,
		"extraAutomation: ['*']":                         `extraAutomation[0]: want a user name`,
		"automation: [ci]":                               `automation: this leaves out system:kube-controller-manager, which would wedge the cluster`,
		"extraPeople: ['system:service*']":               `extraPeople: this takes system:serviceaccount:kube-system:generic-garbage-collector for a person`,
		"trusted: [{user: x}]":                           `trusted[0]: want both user and nodeStates, a list of Ready, NotReady, Unreachable, Any`,
		"mode: warn\n---\nwitness: false":                `c.yaml: line 3: a second YAML document`,
		"mode: warn\n\twitness: false":                   `c.yaml: yaml: line 2: `,
		"people: &a [*a]":                                `people[0]: want a user name`,
		strings.Repeat("#", maxBytes+1):                  `larger than 1 MiB`,
		"trusted: [{user: 'ns:*', nodeStates: [Any]}]":   `trusted[0].user: want one exact user name`,
		"trusted: [{user: x, nodeStates: [Unreadable]}]": `trusted[0].nodeStates[0]: want one of Ready, NotReady, Unreachable, Any`,
		"trusted: [{user: 'system:serviceaccount:argocd:argocd-server', nodeStates: [Any]}]": `acts for people`,
	} {
		if _, err := Parse("c.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestAFileThatIsNamedMustExist(t *testing.T) {
	path := filepath.Join(t.TempDir(), "absent.yaml")
	if _, err := Load(path); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
}

func TestWhoCountsAsAutomation(t *testing.T) {
	for _, tc := range []struct {
		config, user string
		want         policy.Caller
	}{
		{"", "system:k3s-supervisor", policy.Automation},
		{"", "system:admin", policy.Person},
		{"people: []", "system:admin", policy.Person},
		{"extraAutomation: [system:admin]", "system:admin", policy.Automation},
		{"extraAutomation: ['system:*']", "system:admin", policy.Automation},
		{"automation: ['system:*']", "system:admin", policy.Automation},
		{"extraAutomation: ['!system:node:edge-*']", "system:node:edge-1", policy.Person},
	} {
		if got := parse(t, tc.config).Caller(tc.user); got != tc.want {
			t.Errorf("with %q, %s counts as %s", tc.config, tc.user, got)
		}
	}
}

func TestAContactAsPeoplePasteIt(t *testing.T) {
	for pasted, want := range map[string]string{
		"ask\u00a0#storage\u202f24/7":        "ask #storage 24/7",
		"\u200e@ana\u200b\u00a0":             "@ana",
		"\U0001f469\u200d\U0001f4bb on call": "\U0001f469\u200d\U0001f4bb on call",
		"\u2764\ufe0f\u200d\U0001f525":       "\u2764\ufe0f\u200d\U0001f525",
	} {
		if got := parse(t, `contact: "`+pasted+`"`).Contact; got != want || runbook.Printable(got) != want {
			t.Errorf("%+q: got %+q, which is shown as %+q", pasted, got, runbook.Printable(got))
		}
	}
}

func TestTheRecipesParse(t *testing.T) {
	blocks, err := manual.Recipes.Blocks("yaml", "")
	testutil.Must(t, err)
	for _, block := range blocks {
		if cmp.Equal(Default(), parse(t, block)) {
			t.Errorf("this changes nothing:\n%s", block)
		}
	}
}
