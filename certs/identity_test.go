package certs

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestSuppliedCertificateIsRefusedWithItsFault(t *testing.T) {
	good := mustRenew(t, nil, testLifetimes, epoch)
	other := mustRenew(t, nil, testLifetimes, epoch)
	for want, c := range map[string]struct {
		damage secretData
		host   string
		after  time.Duration
	}{
		"failed to find any PEM data in certificate": {damage: secretData{keyLeaf: nil}, host: testHost},
		"private key does not match public key":      {damage: secretData{keyLeafKey: other[keyLeafKey]}, host: testHost},
		"signed by unknown authority":                {damage: secretData{keyCAs: other[keyCAs]}, host: testHost},
		"not atmostone.other.svc":                    {host: "atmostone.other.svc"},
		"has expired":                                {host: testHost, after: 31 * day},
	} {
		data := maps.Clone(good)
		maps.Copy(data, c.damage)
		if _, err := parseIdentity(data, c.host, epoch.Add(c.after)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestEndOfTheChainStandsInForAMissingCA(t *testing.T) {
	data := mustRenew(t, nil, testLifetimes, epoch)
	id, err := parseIdentity(secretData{keyLeaf: slices.Concat(data[keyLeaf], data[keyCAs]), keyLeafKey: data[keyLeafKey]}, testHost, epoch)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := string(id.cas.encode()), string(data[keyCAs]); got != want {
		t.Errorf("the CAs are\n%s\nwant\n%s", got, want)
	}
}
