package apiserver_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/policy"
)

const auditFollowing = `{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["ResponseComplete", "ResponseStarted"], "rules": [
	{"level": "Metadata", "users": ["guard"], "verbs": ["get", "list"], "resources": [{"resources": ["nodes", "pods", "events"]}]},
	{"level": "Metadata", "users": ["guard"], "resources": [{"resources": ["configmaps"], "resourceNames": ["atmostone-history"]}]}]}`

// followed is a cluster whose audit log has the requests with which a guard follows releases.
type followed struct {
	*controlplane.ControlPlane
	store history.Store
	// lost is when its nodes went silent.
	lost time.Time
}

func newFollowed(t *testing.T, namespaces int) followed {
	t.Helper()
	cluster := controlplane.ForTest(t, controlplane.Options{AuditPolicy: auditFollowing})
	testutil.InParallel(t, 8, namespaces, func(i int) error {
		_, err := cluster.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: team(i)}}, metav1.CreateOptions{})
		return err
	})
	store := history.Store{Client: cluster.Client.CoreV1(), Namespace: "default", Creates: true}
	return followed{cluster, store, time.Now().UTC().Truncate(time.Second).Add(-10 * time.Minute)}
}

func team(i int) string { return fmt.Sprintf("payments-team-%05d", i) }

// release is an entry that frees the members of node number i, each in a namespace of its own.
func (f followed) release(kind history.Kind, caller policy.Caller, i, members int) history.Entry {
	e := history.Entry{Time: f.lost.Add(time.Minute), Last: f.lost.Add(time.Minute), ReadyChanged: f.lost, Act: history.Act{
		Kind: kind, User: "somebody", Caller: caller, Node: fmt.Sprintf("ip-10-0-12-%d.eu-west-1.compute.internal", i), BootID: "b1",
		ObjectAPIVersion: "v1", ObjectKind: "Pod",
	}}
	for j := range members {
		e.Objects = append(e.Objects, history.Object{
			Namespace: team(j), Name: fmt.Sprintf("postgres-shard-%04d", i), UID: uuid.NewUUID(), Fate: history.Fate{Release: history.Pending},
		})
	}
	return e
}

func (f followed) record(t *testing.T, entries []history.Entry) {
	t.Helper()
	testutil.Must(t, f.store.Update(t.Context(), func(h *history.History) bool { h.Entries = append(h.Entries, entries...); return true }))
}

func (f followed) startGuard(t *testing.T) *guard.Guard {
	t.Helper()
	identity, err := f.NewIdentity("guard", "system:masters")
	testutil.Must(t, err)
	return guard.ForTest(t, f.ControlPlane, guard.Options{Kubeconfig: identity.Kubeconfig})
}

func (f followed) bringBack(ctx context.Context, node string) error {
	_, err := f.Client.CoreV1().Nodes().Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}, Status: corev1.NodeStatus{
		NodeInfo:   corev1.NodeSystemInfo{BootID: "b1"},
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}},
	}}, metav1.CreateOptions{})
	return err
}

// runTwice starts a replacement, and has the old pod's kubelet say that it is killing that.
func (f followed) runTwice(ctx context.Context, node string, o history.Object) error {
	pods := f.Client.CoreV1().Pods(o.Namespace)
	if _, err := pods.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: o.Name}, Spec: corev1.PodSpec{NodeName: "elsewhere", Containers: []corev1.Container{{Name: "db", Image: "db"}}},
	}, metav1.CreateOptions{}); err != nil {
		return err
	}
	status := `{"status":{"containerStatuses":[{"name":"db","state":{"running":{"startedAt":"` + history.Stamp(f.lost.Add(2*time.Minute)) + `"}}}]}}`
	if _, err := pods.Patch(ctx, o.Name, types.MergePatchType, []byte(status), metav1.PatchOptions{}, "status"); err != nil {
		return err
	}
	_, err := f.Client.CoreV1().Events(o.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: o.Name}, Reason: "Killing", Source: corev1.EventSource{Component: "kubelet", Host: node}, LastTimestamp: metav1.Now(),
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: o.Namespace, Name: o.Name, UID: o.UID},
	}, metav1.CreateOptions{})
	return err
}

// wantFewRequests looks at every minute since the given time.
func (f followed) wantFewRequests(t *testing.T, since time.Time) {
	t.Helper()
	time.Sleep(time.Until(since.Add(time.Minute)))
	log, err := os.ReadFile(f.AuditLog)
	testutil.Must(t, err)
	var minute []time.Time
	most := 0
	for line := range bytes.Lines(log) {
		var event struct{ RequestReceivedTimestamp time.Time }
		if json.Unmarshal(line, &event) != nil || event.RequestReceivedTimestamp.Before(since) {
			continue
		}
		for minute = append(minute, event.RequestReceivedTimestamp); event.RequestReceivedTimestamp.Sub(minute[0]) >= time.Minute; {
			minute = minute[1:]
		}
		most = max(most, len(minute))
	}
	if t.Logf("the busiest minute had %d requests", most); most == 0 || most > 30 {
		t.Error("want some, and at most 30")
	}
}

func TestAutomationsDeletedNodesCrowdOutNobodyAndCostLittle(t *testing.T) {
	t.Parallel()
	f := newFollowed(t, 10)
	var spot []history.Entry
	for i := range 690 {
		spot = append(spot, f.release(history.NodeDeleted, policy.Automation, i, 10))
	}
	f.record(t, spot)
	// What little room is left is taken too.
	for i := range 10 {
		spot[i] = f.release(history.NodeDeleted, policy.Automation, 1000+i, 0)
		spot[i].Objects = []history.Object{{Name: "p", UID: types.UID(fmt.Sprint(i)), Namespace: team(0), Fate: history.Fate{Release: history.Open}}}
		f.record(t, spot[i:i+1])
	}
	scene := stage(t, f.ControlPlane, "spot", pick(t, "force on an Unreachable node, acknowledged"))[0]
	g := f.startGuard(t)
	wantDenied(t, play(t, scene, cases.Real), false)
	testutil.Must(t, g.Stop())
	h, err := f.store.Read(t.Context())
	testutil.Must(t, err)
	if last := h.Entries[len(h.Entries)-1]; last.Kind != history.Override || h.Dropped.Entries == 0 {
		t.Errorf("the last entry of a history that has dropped %d is a %s, want the override", h.Dropped.Entries, last.Kind)
	}

	back, start := spot[689], time.Now()
	testutil.InParallel(t, 8, len(back.Objects), func(i int) error { return f.runTwice(t.Context(), back.Node, back.Objects[i]) })
	g = f.startGuard(t)
	testutil.Await(t, "the overlaps", func(context.Context) error {
		n := metrics(t, g).Sum("atmostone_overlaps", nil)
		return testutil.Unless(n == 10, "there are %v", n)
	})
	// Their write has pushed other entries out.
	if n := strings.Count(g.Logs(), `"node":"`+back.Node+`"`); n != 10 {
		t.Errorf("%d reports name %s", n, back.Node)
	}
	f.wantFewRequests(t, start)
}

func TestAZonesReturnIsJudgedWithFewRequests(t *testing.T) {
	t.Parallel()
	const nodes, members, twice = 80, 50, 3
	f := newFollowed(t, members)
	var zone []history.Entry
	for i := range nodes {
		zone = append(zone, f.release(history.Override, policy.Person, i, members))
	}
	f.record(t, zone)
	testutil.InParallel(t, 8, nodes, func(i int) error { return f.bringBack(t.Context(), zone[i].Node) })
	testutil.InParallel(t, 8, nodes*twice, func(i int) error { return f.runTwice(t.Context(), zone[i/twice].Node, zone[i/twice].Objects[i%twice]) })
	start := time.Now()
	g := f.startGuard(t)
	fates := map[history.Release]int{}
	testutil.Await(t, "every fate", func(ctx context.Context) error {
		time.Sleep(time.Second)
		h, err := f.store.Read(ctx)
		testutil.Must(t, err)
		clear(fates)
		for m := range h.Members() {
			fates[m.Release]++
		}
		return testutil.Unless(fates[history.Pending]+fates[history.Open]+fates[history.Returned] == 0, "they are %v", fates)
	})
	t.Logf("it took %s, and the guard has %.0f MiB", time.Since(start).Round(time.Second), metrics(t, g).Sum("process_resident_memory_bytes", nil)/(1<<20))
	if reports := strings.Count(g.Logs(), `"msg":"overlap"`); reports != nodes*twice || fates[history.NotReplaced] != nodes*(members-twice) {
		t.Errorf("%d overlaps were reported, and the history has %v", reports, fates)
	}
	f.wantFewRequests(t, start)
}
