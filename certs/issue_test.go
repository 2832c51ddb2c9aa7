package certs

import (
	"bytes"
	"maps"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"atmostone.io/atmostone/internal/dev/testutil"
)

const (
	testHost = "atmostone.atmostone.svc"
	day      = 24 * time.Hour
)

var (
	epoch         = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	testLifetimes = Lifetimes{CA: 300 * day, Leaf: 30 * day}
)

func mustRenew(t *testing.T, data secretData, lifetimes Lifetimes, now time.Time) secretData {
	t.Helper()
	renewed, err := renew(data, testHost, lifetimes, now)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := parseIdentity(renewed, testHost, now); err != nil {
		t.Fatal(err)
	}
	return renewed
}

func TestRenewMakesOnlyWhatIsDueOrBroken(t *testing.T) {
	type outcome struct {
		NewCA, NewLeaf bool
		TrustedCAs     int
	}
	first := mustRenew(t, nil, testLifetimes, epoch)
	other := mustRenew(t, nil, testLifetimes, epoch)
	for name, c := range map[string]struct {
		after     time.Duration
		lifetimes Lifetimes
		damage    secretData
		want      outcome
	}{
		"just before two thirds":      {after: 20 * day, want: outcome{false, false, 1}},
		"just after two thirds":       {after: 20*day + time.Second, want: outcome{false, true, 1}},
		"a clock that is behind":      {after: -10 * time.Minute, want: outcome{false, false, 1}},
		"the CA is due":               {after: 201 * day, want: outcome{true, true, 2}},
		"the CA has expired":          {after: 301 * day, want: outcome{true, true, 1}},
		"a shorter lifetime is set":   {after: day, lifetimes: Lifetimes{CA: 300 * day, Leaf: day}, want: outcome{false, true, 1}},
		"a longer lifetime is set":    {after: day, lifetimes: DefaultLifetimes(), want: outcome{false, false, 1}},
		"the leaf is not PEM":         {damage: secretData{keyLeaf: []byte("oops")}, want: outcome{false, true, 1}},
		"the leaf has another's key":  {damage: secretData{keyLeafKey: other[keyLeafKey]}, want: outcome{false, true, 1}},
		"the leaf is another CA's":    {damage: secretData{keyLeaf: other[keyLeaf], keyLeafKey: other[keyLeafKey]}, want: outcome{false, true, 1}},
		"the CA has no key":           {damage: secretData{keyCAKey: nil}, want: outcome{true, true, 1}},
		"a leaf stands in for the CA": {damage: secretData{keyCAs: first[keyLeaf], keyCAKey: first[keyLeafKey]}, want: outcome{true, true, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			before := maps.Clone(first)
			maps.Copy(before, c.damage)
			if c.lifetimes == (Lifetimes{}) {
				c.lifetimes = testLifetimes
			}
			after := mustRenew(t, before, c.lifetimes, epoch.Add(c.after))
			got := outcome{
				NewCA:      !bytes.Equal(before[keyCAKey], after[keyCAKey]),
				NewLeaf:    !bytes.Equal(before[keyLeaf], after[keyLeaf]),
				TrustedCAs: len(parseBundle(after[keyCAs])),
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("(-want +got)\n%s", diff)
			}
			if diff := cmp.Diff(after, mustRenew(t, after, c.lifetimes, epoch.Add(c.after))); diff != "" {
				t.Errorf("a second renewal changed something:\n%s", diff)
			}
		})
	}
}

func TestRenewKeepsKeysThatItDoesNotKnow(t *testing.T) {
	if got := mustRenew(t, secretData{"later": []byte("x")}, testLifetimes, epoch)["later"]; string(got) != "x" {
		t.Errorf("the key holds %q, want x", got)
	}
}

func TestInMemoryCertificateIsForAnyKindOfHost(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "::1", "localhost", "host.docker.internal"} {
		id, err := InMemory(host, testLifetimes).Load(t.Context(), epoch)
		if err != nil {
			t.Fatal(err)
		}
		if err := id.leaf().VerifyHostname(host); err != nil {
			t.Error(err)
		}
	}
}

// Never change this file: it is what users have stored.
func TestAStoredSecretOpensUnchanged(t *testing.T) {
	text, err := os.ReadFile("testdata/secret-0.2.0.yaml")
	testutil.Must(t, err)
	var stored corev1.Secret
	testutil.Must(t, yaml.UnmarshalStrict(text, &stored))
	if diff := cmp.Diff(secretData(stored.Data), mustRenew(t, stored.Data, DefaultLifetimes(), epoch.Add(day))); diff != "" {
		t.Errorf("(-stored +kept):\n%s", diff)
	}
}
