package certs

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	round  = 5 * time.Second
	settle = 2 * round
	linger = 60 * round
)

// swappable is a Secret that a test replaces whole, as a user might.
type swappable struct{ data secretData }

func (s *swappable) Load(_ context.Context, now time.Time) (*Identity, error) {
	return parseIdentity(s.data, testHost, now)
}

func newTestKeeper(t *testing.T, source Source) *Keeper {
	t.Helper()
	k := NewKeeper(KeeperOptions{Source: source, Settle: settle, Linger: linger, Log: slog.New(slog.DiscardHandler), Metrics: prometheus.NewRegistry()})
	if err := k.Refresh(t.Context(), epoch); err != nil {
		t.Fatal(err)
	}
	return k
}

func serves(k *Keeper, data secretData) bool {
	pair, err := k.GetCertificate(nil)
	return err == nil && pair.Leaf.Equal(parseBundle(data[keyLeaf])[0])
}

func TestNewLeafIsServedOnlyOnceItsCAHasSettled(t *testing.T) {
	old, next := mustRenew(t, nil, testLifetimes, epoch), mustRenew(t, nil, testLifetimes, epoch)
	source := &swappable{old}
	k := newTestKeeper(t, source)
	source.data = next
	if err := k.Refresh(t.Context(), epoch); err != nil {
		t.Fatal(err)
	}
	both := k.Bundle(old[keyCAs], epoch)

	for _, step := range []struct {
		what       string
		at         time.Duration
		registered [][]byte
		wantErr    error
		want       secretData
	}{
		{"only the old CA is registered", time.Hour, [][]byte{old[keyCAs]}, ErrUntrusted, old},
		{"one entry lacks the new CA", 2 * time.Hour, [][]byte{both, old[keyCAs]}, ErrUntrusted, old},
		{"both have just been registered", 3 * time.Hour, [][]byte{both}, nil, old},
		{"both have settled", 3*time.Hour + settle, [][]byte{both}, nil, next},
	} {
		if err := k.Advance(step.registered, epoch.Add(step.at)); !errors.Is(err, step.wantErr) {
			t.Errorf("%s: got error %v, want %v", step.what, err, step.wantErr)
		}
		if !serves(k, step.want) {
			t.Errorf("%s: the wrong leaf is served", step.what)
		}
	}
}

func TestNewLeafIsServedAtOnceWhenTheOldOneIsOfNoUse(t *testing.T) {
	old, next := mustRenew(t, nil, testLifetimes, epoch), mustRenew(t, nil, testLifetimes, epoch)
	for name, registered := range map[string][][]byte{"the CA was replaced": {next[keyCAs]}, "nothing is registered": nil} {
		source := &swappable{old}
		k := newTestKeeper(t, source)
		source.data = next
		if err := errors.Join(k.Refresh(t.Context(), epoch), k.Advance(registered, epoch)); err != nil || !serves(k, next) {
			t.Errorf("%s: the new leaf is not served; error: %v", name, err)
		}
	}
}

// Replicas take their rounds in any order, and some miss one.
func TestEveryReplicaStaysTrustedWhileTheCAIsReplaced(t *testing.T) {
	for seed := range uint64(5) {
		random := rand.New(rand.NewPCG(seed, 0))
		source := &swappable{mustRenew(t, nil, testLifetimes, epoch)}
		registered := source.data[keyCAs]
		replicas := []*Keeper{newTestKeeper(t, source), newTestKeeper(t, source), newTestKeeper(t, source)}

		for i := range 120 {
			now := epoch.Add(time.Duration(i) * round)
			if i == 5 || i == 6 || i == 20 {
				source.data = mustRenew(t, nil, testLifetimes, now)
			}
			lagging := registered // what an API server that is a round behind trusts
			for _, r := range random.Perm(len(replicas))[1:] {
				if err := replicas[r].Refresh(t.Context(), now); err != nil {
					t.Fatal(err)
				}
				registered = replicas[r].Bundle(registered, now)
				if err := replicas[r].Advance([][]byte{registered}, now); err != nil {
					t.Fatal(err)
				}
			}
			for r, k := range replicas {
				if !k.served.Load().trustedBy([][]byte{lagging, registered}, now) {
					t.Fatalf("seed %d, round %d: replica %d would fail a handshake", seed, i, r)
				}
			}
		}
		if string(registered) != string(source.data[keyCAs]) {
			t.Errorf("seed %d: %d CAs are registered in the end, want only the last", seed, len(parseBundle(registered)))
		}
	}
}
