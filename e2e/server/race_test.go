package server

import (
	"bytes"
	"log/slog"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/certs"
	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/webhook/registration"
)

// Whole processes seldom meet between a read and a write. These tests run their parts, and make them meet.

// interloper runs a function just before a client's first write.
type interloper struct {
	next      http.RoundTripper
	interlope func()
}

func (i interloper) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		i.interlope()
	}
	return i.next.RoundTrip(request)
}

// overtaken returns an administrator's client whose first write comes just after what interlope does.
func overtaken(t *testing.T, interlope func()) kubernetes.Interface {
	t.Helper()
	met := false
	t.Cleanup(func() {
		if !met {
			t.Error("the client never wrote, so the test shows nothing")
		}
	})
	config := rest.CopyConfig(siteOf(t).Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return interloper{next, sync.OnceFunc(func() { met = true; interlope() })}
	})
	return kubernetes.NewForConfigOrDie(config)
}

func TestReplicaThatLosesTheRaceAdoptsTheWinnersCertificate(t *testing.T) {
	site := takeTurn(t)
	i := install(t, "")
	load := func(client kubernetes.Interface) {
		secret := certs.Secret{Client: client.CoreV1(), Namespace: i.Namespace, Name: selfManagedSecret}
		_, err := certs.SelfManaged(secret, i.host(), certs.DefaultLifetimes()).Load(t.Context(), time.Now())
		testutil.Must(t, err)
	}
	for _, state := range []string{"the chart's empty Secret", "no Secret"} {
		var winners []byte
		load(overtaken(t, func() {
			load(site.Client)
			winners = i.secret(t).Data["tls.crt"]
		}))
		if !bytes.Equal(winners, i.secret(t).Data["tls.crt"]) {
			t.Errorf("from %s: the loser overwrote the winner's certificate", state)
		}
		kubectl(t, "delete", "secret", selfManagedSecret, "--namespace", i.Namespace)
	}
}

// syncOnce is one round of an enforcing replica of the registration's present revision.
func (i installation) syncOnce(t *testing.T, client kubernetes.Interface) {
	t.Helper()
	_, err := registration.NewRegistrar(registration.Options{
		Client:   client.AdmissionregistrationV1().ValidatingWebhookConfigurations(),
		Entries:  registration.Entries(config.Default(), registration.ServiceClient(i.Namespace, name, 443)),
		Revision: registered(t).Annotations[registration.RevisionAnnotation],
		Log:      slog.New(slog.DiscardHandler),
		Metrics:  prometheus.NewRegistry(),
	}).Sync(t.Context(), func(registered []byte) []byte { return registered })
	testutil.Must(t, err)
}

func TestUpgradeBetweenAnOldReplicasReadAndWriteStands(t *testing.T) {
	takeTurn(t)
	i := install(t, "")
	i.syncOnce(t, overtaken(t, func() {
		i.upgrade(t, "config: {mode: warn}")
		testutil.Must(t, i.start(t).Stop())
	}))
	if failsClosed(t) {
		t.Error("the entries are the old replica's")
	}
}

func TestOffSwitchBetweenAReplicasReadAndWriteStands(t *testing.T) {
	takeTurn(t)
	install(t, "").syncOnce(t, overtaken(t, func() { kubectl(t, "delete", "validatingwebhookconfiguration", name) }))
	wantNoRegistration(t)
}
