package doctor

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"testing"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/webhook/registration"
)

// These are the faults that take days, or a network, to come about. The scripts in e2e/plugin have the rest.

const day = 24 * time.Hour

func want(t *testing.T, got Check, status Status, detail string) {
	t.Helper()
	if got.Status != status || got.Detail != detail || (got.Cure == nil) != (status == OK) {
		t.Errorf("got %+v, want %s: %s, with a cure unless all is well", got, status, detail)
	}
}

func TestACertificateAges(t *testing.T) {
	issued := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{DNSNames: []string{"atmostone.guard.svc"}, NotBefore: issued, NotAfter: issued.Add(90 * day)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	leaf := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	check := func(namespace string, age time.Duration) Check {
		client := registration.ServiceClient(namespace, registration.Name, 443)
		client.CABundle = leaf
		e := examination{
			now: issued.Add(age), namespace: namespace, secret: got(&corev1.Secret{Data: map[string][]byte{corev1.TLSCertKey: leaf}}, nil),
			guard: kube.Guard{Presence: kube.Registered, Registration: &admissionregistrationv1.ValidatingWebhookConfiguration{
				Webhooks: registration.Entries(config.Default(), client),
			}},
		}
		return e.checkCertificate()
	}
	want(t, check("guard", 61*day), OK, "valid for another 29d")
	want(t, check("guard", 80*day), Warning, "it expires in 10d, and its renewal is late")
	want(t, check("guard", 100*day), Fault, "it expired 10d ago")
	want(t, check("moved", day), Fault,
		"the API server would refuse it: x509: certificate is valid for atmostone.guard.svc, not atmostone.moved.svc")
}

func TestReplicasMustSurviveANode(t *testing.T) {
	check := func(nodes ...string) Check {
		count := int32(len(nodes))
		e := examination{deployment: got(&appsv1.Deployment{
			Spec: appsv1.DeploymentSpec{Replicas: &count}, Status: appsv1.DeploymentStatus{ReadyReplicas: count},
		}, nil)}
		for _, node := range nodes {
			e.pods = append(e.pods, corev1.Pod{Spec: corev1.PodSpec{NodeName: node}})
		}
		return e.checkReplicas()
	}
	want(t, check("n1", "n2"), OK, "2 of 2 ready")
	want(t, check("n1", "n1"), Warning, "2 of 2 ready, but all on n1")
	want(t, check("n1"), Warning, "1 of 1 ready, so a lost node can take atmostone with it")
	want(t, check(), Fault, "the Deployment is scaled to 0")
}

func TestAFailedCallIsGivenItsCause(t *testing.T) {
	for failure, cause := range map[string]string{
		`Post "https://atmostone.guard.svc:443/validate?timeout=5s": context deadline exceeded`:                      "the call times out",
		`Post "https://atmostone.guard.svc:443/validate?timeout=5s": no endpoints available for service "atmostone"`: "nothing listens there",
		`Post "https://atmostone.guard.svc:443/validate?timeout=5s": service "atmostone" not found`:                  "its Service is gone",
		`Post "https://atmostone.guard.svc:443/validate?timeout=5s": EOF`:                                            "EOF",
	} {
		want(t, new(examination).unreachable(failure), Fault, "the API server cannot call atmostone: "+cause)
	}
}
