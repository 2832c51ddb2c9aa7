package apiserver_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/record"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/internal/history"
)

const auditGuardsReads = `{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["ResponseComplete"],
	"rules": [{"level": "Metadata", "users": ["guard"], "verbs": ["get", "list", "watch"]}]}`

func TestAnIdleGuardOnlyGetsItsOwnObjectsAndListsTheTrash(t *testing.T) {
	t.Parallel()
	cluster := controlplane.ForTest(t, controlplane.Options{AuditPolicy: auditGuardsReads})
	identity, err := cluster.NewIdentity("guard", "system:masters")
	testutil.Must(t, err)
	kubectl(t, cluster, "create", "configmap", history.Name)
	start := time.Now()
	guard.ForTest(t, cluster, guard.Options{Kubeconfig: identity.Kubeconfig})
	var log []byte
	testutil.Await(t, "a second look at the history", func(context.Context) (err error) {
		log, err = os.ReadFile(cluster.AuditLog)
		return testutil.Unless(bytes.Count(log, []byte(`"name":"`+history.Name)) > 2, "not yet (%v)", err)
	})
	sweeps := 0
	for line := range bytes.Lines(log) {
		var event struct {
			Verb, RequestURI string
			ObjectRef        struct{ Name string }
		}
		if json.Unmarshal(line, &event) != nil {
			continue // It is still being written.
		}
		read, err := url.Parse(event.RequestURI)
		testutil.Must(t, err)
		if event.Verb == "list" && isSweep(read) {
			sweeps++
		} else if event.Verb != "get" || !strings.HasPrefix(event.ObjectRef.Name, "atmostone") {
			t.Errorf("an idle guard sent %s", line)
		}
	}
	if most := 1 + int(time.Since(start)/time.Minute); sweeps < 1 || sweeps > most {
		t.Errorf("it listed the trash %d times in %s", sweeps, time.Since(start))
	}
}

// No kubelet reports here, so the test also shows what a guard says without its Events.
func checkOneReportOfAnOverlap(t *testing.T, cluster *controlplane.ControlPlane) {
	scene := stage(t, cluster, "once", pick(t, "force on an Unreachable node, acknowledged"))[0]
	node, now := scene.Expand("$node"), history.Stamp(time.Now())
	kubectl(t, cluster, "patch", "node", node, "--subresource=status", "-p", `{"status":{"nodeInfo":{"bootID":"b1"}}}`)
	g := guard.ForTest(t, cluster, guard.Options{})
	wantDenied(t, play(t, scene, cases.Real), false)
	testutil.Must(t, g.Stop())

	kubectl(t, cluster, "-n", scene.Name, "run", "pg-0", "--image=db", `--overrides={"spec":{"nodeName":"elsewhere"}}`)
	kubectl(t, cluster, "-n", scene.Name, "patch", "pod", "pg-0", "--subresource=status", "-p",
		`{"status":{"containerStatuses":[{"name":"pg-0","state":{"running":{"startedAt":"`+now+`"}}}]}}`)
	kubectl(t, cluster, "patch", "node", node, "--subresource=status", "-p",
		`{"status":{"conditions":[{"type":"Ready","status":"True","lastTransitionTime":"`+now+`"}]}}`)

	store, events := history.Store{Client: cluster.Client.CoreV1(), Namespace: "default"}, record.NewFakeRecorder(100)
	ctx, stop := context.WithCancel(t.Context())
	var replicas sync.WaitGroup
	for range 4 {
		log, metrics := slog.New(slog.DiscardHandler), prometheus.NewRegistry()
		watcher := history.NewWatcher(history.WatcherOptions{
			Store: store, Health: history.NewHealth(log, metrics), Core: cluster.Client.CoreV1(), Headers: metadata.NewForConfigOrDie(cluster.Config),
			Events: events, Log: log, Metrics: metrics,
		})
		replicas.Go(func() { watcher.Run(ctx) })
	}
	testutil.Await(t, "a report", func(context.Context) error { return testutil.Unless(len(events.Events) > 0, "there is none") })
	time.Sleep(3 * time.Second) // The others are in the same round.
	stop()
	replicas.Wait()
	close(events.Events)
	var got []string
	for event := range events.Events {
		got = append(got, event)
	}
	if len(got) != 2 || len(slices.Compact(got)) != 1 {
		t.Fatalf("want one Event for the node and the same for the pod, got %q", got)
	}
	wantText(t, got[0], "Warning Overlap "+scene.Name+"/pg-0 may have run twice", node+" never stopped")
}
