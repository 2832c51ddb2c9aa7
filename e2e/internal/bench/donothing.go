package bench

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/webhook/registration"
)

const doNothingRefusal = "The do-nothing webhook refuses everything."

// installDoNothing serves the webhook from this process, over HTTP/1.1 as the guard does.
func installDoNothing(entries func(registrationv1.WebhookClientConfig) []registrationv1.ValidatingWebhook) installer {
	return func(ctx context.Context, c *cluster) (installed, error) {
		const name = "contender"
		server := httptest.NewTLSServer(http.HandlerFunc(refuseUnread))
		ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		configurations := c.client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
		_, err := configurations.Create(ctx, &registrationv1.ValidatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Webhooks:   entries(registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: ca}),
		}, metav1.CreateOptions{})
		if err != nil {
			server.Close()
		}
		return installed{remove: func(ctx context.Context) error {
			defer server.Close()
			return configurations.Delete(ctx, name, metav1.DeleteOptions{})
		}}, err
	}
}

// refuseUnread decodes nothing. It must echo the review's UID, which the API server writes before any other.
func refuseUnread(w http.ResponseWriter, r *http.Request) {
	start := make([]byte, 256)
	n, _ := io.ReadFull(r.Body, start) // a short or broken body has no UID, and the caller rejects the answer
	_, _ = io.Copy(io.Discard, r.Body)
	_, rest, _ := bytes.Cut(start[:n], []byte(`"uid":"`))
	uid, _, _ := bytes.Cut(rest, []byte(`"`))
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview",`+
		`"response":{"uid":%q,"allowed":false,"status":{"code":403,"message":%q}}}`, uid, doNothingRefusal)
}

// bareEntry has no selector and no match condition, which is the least that a call can cost.
func bareEntry(client registrationv1.WebhookClientConfig) []registrationv1.ValidatingWebhook {
	return []registrationv1.ValidatingWebhook{{
		Name: "do-nothing.example.com", ClientConfig: client,
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Delete},
			Rule: registrationv1.Rule{
				APIGroups: []string{"", "apps"}, APIVersions: []string{"v1"},
				Resources: []string{"pods", "pods/eviction", "nodes", "statefulsets"},
			},
		}},
		SideEffects: new(registrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}}
}

func guardsEntries(client registrationv1.WebhookClientConfig) []registrationv1.ValidatingWebhook {
	return registration.Entries(config.Default(), client)
}
