package chart

import (
	"context"
	"fmt"
	"strings"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/dev/chart"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/webhook/registration"
)

func TestTheGuardCanRegisterOnlyWhatItGuards(t *testing.T) {
	const settings = `{failClosed: [node-delete, claim-delete, protected-claim-delete], presets: {kubevirt: true},
    members: {extraLabels: [a, b, c]}, disks: {extraDataOwners: [{resource: queues.example.com, kind: Queue}]}}`
	const otherService, otherRequests, otherFields = "only to its own Service", "only for the requests", "only the webhooks"
	cluster := controlplane.ForTest(t, controlplane.Options{})
	testutil.Must(t, chart.Release{Cluster: cluster, Namespace: namespace}.Upgrade(t.Context(), "config: "+settings))
	account, err := cluster.ServiceAccount(t.Context(), namespace, "atmostone")
	testutil.Must(t, err)
	guard := kubernetes.NewForConfigOrDie(account.Config)
	parsed, err := config.Parse("values", []byte(settings))
	testutil.Must(t, err)
	own := registration.Entries(parsed, registration.ServiceClient(namespace, "atmostone", 443))

	type webhook = registrationv1.ValidatingWebhook
	canary := func(edit func(*webhook)) webhook {
		for _, entry := range own {
			if entry := entry.DeepCopy(); strings.HasPrefix(entry.Name, "canary.") {
				edit(entry)
				return *entry
			}
		}
		panic("there is no canary")
	}
	registering := func(entries ...webhook) string {
		text, err := json.Marshal(map[string][]webhook{"webhooks": entries})
		testutil.Must(t, err)
		return string(text)
	}
	send := func(ctx context.Context, client kubernetes.Interface, patch string, options metav1.PatchOptions) error {
		_, err := client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Patch(ctx, "atmostone", types.MergePatchType, []byte(patch), options)
		return err
	}
	on := func(group string, resource string) string {
		return registering(canary(func(w *webhook) { w.Rules[0].APIGroups, w.Rules[0].Resources = []string{group}, []string{resource} }))
	}
	foreign := canary(func(w *webhook) {
		w.Name, w.Rules[0].Resources, w.ClientConfig.Service.Name = "theirs.example.com", []string{"secrets"}, "theirs"
	})
	testutil.Must(t, send(t.Context(), cluster.Client, registering(foreign), metav1.PatchOptions{}))
	redirected := *foreign.DeepCopy()
	redirected.ClientConfig.Service.Name = "atmostone"
	testutil.Await(t, "the policy to hold", func(ctx context.Context) error {
		return testutil.Unless(send(ctx, guard, on("", "secrets"), dryRun) != nil, "the guard can register a webhook for Secrets")
	})

	for _, row := range []struct{ name, patch, want string }{
		{"its own webhooks, beside somebody else's", registering(append(own, foreign)...), allowed},
		{"none", `{"webhooks":null}`, allowed},
		{"Secrets", on("", "secrets"), otherRequests},
		{"every resource", on("", "*"), otherRequests},
		{"every group", on("*", "configmaps"), otherRequests},
		{"tokens", on("", "serviceaccounts/token"), otherRequests},
		{"the writes of a data owner", on("example.com", "queues"), otherRequests},
		{"every ConfigMap", registering(canary(func(w *webhook) { w.ObjectSelector = nil })), otherRequests},
		{"every operation", registering(canary(func(w *webhook) { w.Rules[0].Operations = []registrationv1.OperationType{"*"} })), otherRequests},
		{"somebody else's webhook, redirected", registering(redirected), otherRequests},
		{"another Service", registering(canary(func(w *webhook) { w.ClientConfig.Service.Name = "other" })), otherService},
		{"another namespace", registering(canary(func(w *webhook) { w.ClientConfig.Service.Namespace = "other" })), otherService},
		{"a URL", registering(canary(func(w *webhook) { w.ClientConfig.Service, w.ClientConfig.URL = nil, new("https://localhost") })), otherService},
		{"a finalizer", `{"metadata":{"finalizers":["example.com/hold"]}}`, otherFields},
		{"the revision", `{"metadata":{"annotations":{"atmostone.io/revision":null}}}`, otherFields},
	} {
		t.Run(row.name, func(t *testing.T) {
			if err := send(t.Context(), guard, row.patch, dryRun); (err == nil) != (row.want == allowed) || !strings.Contains(fmt.Sprint(err), row.want) {
				t.Errorf("got %v, want %q", err, row.want)
			}
			if err := send(t.Context(), cluster.Client, row.patch, dryRun); err != nil {
				t.Errorf("another user got %v", err)
			}
		})
	}
}
