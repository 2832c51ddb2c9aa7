//go:build e2e

package trash

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"testing/fstest"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/manual"
	"atmostone.io/atmostone/internal/dev/testutil"
)

const unguarded = "unguarded"

func TestNoWayLosesADisk(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.defineOwners(t)

	t.Run(unguarded, func(t *testing.T) {
		each(t, c.prepare(t, unguarded), (*attempt).lose)
	})

	c.install(t)
	c.startReplica(t, "")
	for _, trouble := range troubles {
		passed := t.Run(trouble.name, func(t *testing.T) {
			attempts := c.prepare(t, trouble.name)
			before := c.heldBack(t)
			end := trouble.begin(t, c)
			each(t, attempts, func(a *attempt, ctx context.Context) error { return a.take(ctx, trouble) })
			if trouble.waits {
				testutil.Await(t, "claim protection to be held back twice", func(context.Context) error {
					return testutil.Unless(c.heldBack(t) >= before+2+selfEnding, "it was not")
				})
				each(t, attempts, (*attempt).expectWaiting)
			}
			end()
			each(t, attempts, (*attempt).finish)
		})
		if !passed {
			t.Fatalf("the guard's log:\n%s", c.latest().Process.Logs())
		}
	}
}

// selfEnding is the number of ways whose own steps end the claim.
const selfEnding = 3

// heldBack counts the requests that the trash's webhook has stopped.
func (c *cluster) heldBack(t *testing.T) float64 {
	t.Helper()
	const name = "apiserver_admission_webhook_rejection_count"
	metrics, err := guard.APIServerMetrics(t.Context(), c.ControlPlane, name)
	testutil.Must(t, err)
	return metrics.Sum(name, guard.Labels{"name": "trash.atmostone.io"})
}

// defineOwners returns once the garbage collector knows their kinds, which takes it up to 30 s.
func (c *cluster) defineOwners(t *testing.T) {
	t.Helper()
	definitions := []string{definition("postgresql.cnpg.io", "Cluster"), definition(unguarded+"-crd.example.com", "Store")}
	for _, trouble := range troubles {
		definitions = append(definitions, definition(trouble.name+"-crd.example.com", "Store"))
	}
	c.apply(t, append(definitions, definition("example.com", "Store"))...)
	c.apply(t, unprotected...)
	c.apply(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: orphan, ownerReferences: [{apiVersion: example.com/v1, kind: Store, name: gone, uid: gone}]}}")
	_, err := c.Kubectl(t.Context(), "wait", "configmap/orphan", "--for=delete", "--timeout=3m")
	testutil.Must(t, err)
}

// attempt is one way, taken in a namespace of its own.
type attempt struct {
	way
	disk
	chart string
	// stopped says that a step was refused.
	stopped bool
}

func each(t *testing.T, attempts []*attempt, do func(*attempt, context.Context) error) {
	t.Helper()
	var running sync.WaitGroup
	for _, a := range attempts {
		running.Go(func() {
			if err := do(a, t.Context()); err != nil {
				t.Errorf("%s: %v", a.name, err)
			}
		})
	}
	if running.Wait(); t.Failed() {
		t.FailNow()
	}
}

func (c *cluster) prepare(t *testing.T, prefix string) (attempts []*attempt) {
	t.Helper()
	var documents []string
	for _, w := range ways {
		if w.fromTrash && prefix == unguarded {
			continue
		}
		a := &attempt{way: w, disk: disk{cluster: c, namespace: prefix + "-" + w.name, claim: fmt.Sprint("data-db-", w.moreReplicas)}, chart: t.TempDir()}
		testutil.Must(t, os.CopyFS(a.chart, fstest.MapFS{
			"Chart.yaml": {Data: []byte("{apiVersion: v2, name: db, version: 1.0.0}")}, "templates/set.yaml": {Data: []byte(w.set(a.namespace))},
		}))
		attempts, documents = append(attempts, a), append(documents, namespaceNamed(a.namespace), w.set(a.namespace))
	}
	c.apply(t, documents...)
	each(t, attempts, func(a *attempt, ctx context.Context) error {
		if err := a.fill(ctx); err != nil {
			return err
		}
		return a.run(ctx, a.given)
	})
	t.Cleanup(func() {
		for _, a := range attempts {
			testutil.Must(t, os.RemoveAll(filepath.Dir(a.file)))
		}
	})
	return attempts
}

func (a *attempt) run(ctx context.Context, script string) error {
	_, err := a.sh(ctx, script, "NS="+a.namespace, "PV="+a.volume, "CHART="+a.chart)
	return err
}

func (a *attempt) lose(ctx context.Context) error {
	if err := a.run(ctx, a.steps); err != nil {
		return err
	}
	if a.ofVolume { // Before 1.31 that strands the disk, where nothing can find it.
		volume, err := a.awaitReleased(ctx)
		return errors.Join(err, testutil.Unless(volume == nil, "its volume is still there"))
	}
	return a.awaitDestroyed(ctx)
}

// byTheGuard matches a denial and a call that failed. Helm escapes the quotes.
var byTheGuard = regexp.MustCompile(`webhook \\?"[a-z.-]+\.atmostone\.io`)

// seats keep a guard that should be well from timing out, when dozens of ways meet an API server that shares its CPU with other tests.
var seats = make(chan struct{}, 4)

// take runs the steps, and returns once they have been stopped, or have reached the claim.
func (a *attempt) take(ctx context.Context, trouble trouble) error {
	if trouble.name == "well" {
		seats <- struct{}{}
		defer func() { <-seats }()
	}
	err := a.run(ctx, a.steps)
	switch a.stopped = err != nil && byTheGuard.MatchString(err.Error()); {
	case err != nil && !a.stopped:
		return err
	case a.stopped != a.refused && (trouble.name == "well" || a.final):
		return errors.Join(fmt.Errorf("stopped is %v, want %v", a.stopped, a.refused), err)
	case a.stopped:
		return nil
	}
	return a.awaitClaim(ctx, terminating)
}

func (a *attempt) expectWaiting(ctx context.Context) error {
	state, err := a.claimState(ctx)
	return errors.Join(err, testutil.Unless(state != gone || a.fromTrash, "its claim has ended"))
}

// finish sees the way through to its end, and gets the file back.
func (a *attempt) finish(ctx context.Context) error {
	if a.final && !a.fromTrash {
		return a.readBack(ctx)
	}
	restore := "kubectl atmostone restore -n $NS --replace pvc/" + a.claim
	if a.stopped && !a.final {
		state, err := a.claimState(ctx)
		if err != nil {
			return err
		}
		if state != live {
			// Only some steps were stopped. The set may have a new claim by now, and the repeat puts that disk in the trash too.
			restore = "kubectl atmostone restore -n $NS --replace pv/$PV"
		}
		const acknowledge = "kubectl annotate namespace/$NS pv/$PV ack-data-loss-risk=true; " +
			k + "annotate --all pvc,statefulsets ack-data-loss-risk=true; "
		if err := a.run(ctx, acknowledge+a.steps); err != nil {
			return err
		}
	}
	if err := errors.Join(a.awaitClaim(ctx, gone), a.awaitNamespace(ctx)); err != nil {
		return err
	}
	volume, err := a.awaitReleased(ctx)
	if err != nil || (volume == nil) != a.ofVolume {
		return errors.Join(err, fmt.Errorf("its volume is %v", volume))
	}
	if a.byHand {
		restore, err = manual.LostDisk.Block("sh", "With kubectl alone")
	} else if a.ofVolume {
		restore, err = manual.LostDisk.Block("sh", "If the volume is gone too")
	}
	if err != nil {
		return err
	}
	if err := a.run(ctx, restore); err != nil {
		return err
	}
	return a.readBack(ctx)
}

func (a *attempt) awaitNamespace(ctx context.Context) error {
	return a.await(ctx, "to have no namespace that is Terminating", func(ctx context.Context) error {
		namespace, err := a.Client.CoreV1().Namespaces().Get(ctx, a.namespace, metav1.GetOptions{})
		return testutil.Unless(apierrors.IsNotFound(err) || err == nil && namespace.DeletionTimestamp == nil, "it has %+v (%v)", namespace.Status, err)
	})
}
