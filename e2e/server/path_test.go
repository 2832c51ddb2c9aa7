package server

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
)

const fixedPath = "/validate"

const madeUpReview = `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"r1","kind":{"kind":"Pod"},
	"operation":"DELETE","userInfo":{"username":"nobody"},"options":{"gracePeriodSeconds":0},
	"oldObject":{"metadata":{"name":"pg-0","namespace":"default","uid":"p1","labels":{"atmostone.io/guard":"true"}},"spec":{"nodeName":"n7"}}}}`

// post sends a replica a review, as any pod could.
func (i installation) post(t *testing.T, r *replica, path string) (status int, answer string) {
	t.Helper()
	client, err := rest.HTTPClientFor(&rest.Config{Proxy: http.ProxyURL(nil), TLSClientConfig: rest.TLSClientConfig{ServerName: i.host(), CAData: caBundle(t)}})
	testutil.Must(t, err)
	response, err := client.Post("https://"+r.address+path, "application/json", strings.NewReader(madeUpReview))
	testutil.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testutil.Must(t, err)
	return response.StatusCode, string(body)
}

func registeredPath(t *testing.T) string {
	t.Helper()
	return *registered(t).Webhooks[0].ClientConfig.Service.Path
}

func callAt(path string) func(*admissionregistrationv1.ValidatingWebhook) {
	return func(entry *admissionregistrationv1.ValidatingWebhook) { entry.ClientConfig.Service.Path = &path }
}

func TestAMadeUpReviewLearnsAndChangesNothing(t *testing.T) {
	takeTurn(t)
	i := install(t, "")
	r := i.start(t)
	path := registeredPath(t)
	guesses := []string{fixedPath, "/", fixedPath + "/", path[:len(path)-1], path + "x"}
	for _, guess := range guesses {
		if status, answer := i.post(t, r, guess); status != http.StatusNotFound || answer != "404 page not found\n" {
			t.Errorf("%s answered %d %s", guess, status, answer)
		}
	}
	r.awaitMetric(t, "atmostone_unknown_path_total", float64(len(guesses)))
	r.awaitMetric(t, "atmostone_reviews_total", 0)

	if status, answer := i.post(t, r, path); status != http.StatusOK {
		t.Errorf("the registered path answered %d %s", status, answer)
	}
	r.awaitLog(t, `"user":"nobody"`)
	if log := r.Logs(); strings.Count(log, "nobody") != 1 || strings.Contains(log, path) {
		t.Errorf("the log has a guess, or the path:\n%s", log)
	}
	if i.start(t); registeredPath(t) != path {
		t.Error("a second replica changed the path")
	}
}

func TestThePathIsRandomOnlyOnceEveryReplicaCanAnswerThere(t *testing.T) {
	site := takeTurn(t)
	i := install(t, "")
	runPod := func(name, template string) {
		kubectl(t, "run", name, "-n", i.Namespace, "--image=atmostone", `--overrides={"spec":{"nodeName":"n1"}}`,
			"--labels=app.kubernetes.io/name=atmostone,pod-template-hash="+template)
	}
	runPod("old", "a")
	runPod("evicted", "b")
	runPod("new", "c")
	kubectl(t, "patch", "pod", "evicted", "-n", i.Namespace, "--subresource=status", "-p", `{"status":{"phase":"Failed"}}`)
	// The API server calls only a replica that never syncs again, and so hears of each path from the call itself.
	idle := i.start(t, "--sync-interval=1h")
	writer := i.start(t)
	site.pods.remove(writer.address)
	site.pods.block(false)
	awaitCalled(t)
	awaitRounds(t)
	if path := registeredPath(t); path != fixedPath {
		t.Fatalf("beside an old replica, the path is %s", path)
	}
	losingNoCall := func(what string, done func() bool) {
		t.Helper()
		testutil.Await(t, what, func(ctx context.Context) error {
			testutil.Must(t, guard.Called(ctx, site.ControlPlane))
			return testutil.Unless(done(), "not yet")
		})
	}

	kubectl(t, "delete", "pod", "old", "-n", i.Namespace, "--grace-period=3600", "--wait=false")
	if awaitRounds(t); registeredPath(t) != fixedPath {
		t.Fatal("the path changed while the old replica was still stopping")
	}
	kubectl(t, "delete", "pod", "old", "-n", i.Namespace, "--now", "--wait=false") // It stays, as on a lost node.
	losingNoCall("the fixed path to close", func() bool { status, _ := i.post(t, idle, fixedPath); return status == http.StatusNotFound })

	t.Log("a path that has leaked is replaced, by the command in the docs")
	leaked := registeredPath(t)
	kubectl(t, "patch", "validatingwebhookconfiguration", name, "--type=json", "-p", `[{"op":"replace","path":"/webhooks/0/clientConfig/service/path","value":"/new"}]`)
	losingNoCall("the leaked path to close", func() bool { status, _ := i.post(t, idle, leaked); return status == http.StatusNotFound })

	t.Log("after a rollback, an old replica registers the fixed path")
	runPod("rolled-back", "a")
	editRegistration(t, callAt(fixedPath))
	calls := 0
	losingNoCall("some calls", func() bool { calls++; return calls > 20 })
	if path := registeredPath(t); path != fixedPath {
		t.Errorf("the path is %s", path)
	}
	for _, r := range []*replica{idle, writer} {
		if strings.Contains(r.Logs(), `"level":"ERROR"`) {
			t.Errorf("a replica logged an error:\n%s", r.Logs())
		}
	}
}
