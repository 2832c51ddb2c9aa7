package apiserver_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/cluster"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

// checkUnableToRead runs a guard that may register itself and read nothing.
func checkUnableToRead(t *testing.T, cluster *controlplane.ControlPlane, scenes []*cases.Scene) {
	registrar, err := guard.RegistrarOnly(t.Context(), cluster)
	testutil.Must(t, err)
	g := guard.ForTest(t, cluster, guard.Options{Kubeconfig: registrar.Kubeconfig})

	each(t, scenes, func(t *testing.T, s *cases.Scene) {
		if s.Want.Denied() {
			wantDenied(t, play(t, s, cases.DryRun), !s.PassesUnread)
		}
	})
	wantText(t, play(t, find(t, scenes, "ordinary eviction"), cases.DryRun).Text(), "atmostone: ", "could not read pod")
	for name, says := range map[string][]string{
		"force on a Gone node":                      {"which could not be read", "could not read node $node", "forbidden"},
		"spec 0: delete on a Ready node":            {"which could not be read"},
		"controller frees the name on a Ready node": {"which could not be read"},
		"eviction with grace 0":                     {"could not read pod $ns/pg-0", "try again"},
		"Node with no running member deleted":       {"could not read pods on node $node"},
		"taint on an Unreachable node":              {"could not read lease $node"},
		"claim of a retained disk deleted":          {"could not read volume $ns"},
	} {
		s := find(t, scenes, name)
		result := play(t, s, cases.DryRun)
		wantDenied(t, result, true)
		for _, part := range says {
			wantText(t, result.Refusal, s.Expand(part))
		}
	}
	for _, name := range []string{"force on an Unreachable node, acknowledged", "medik8s self remediation", "claim deleted, acknowledged", "plain delete", "ordinary eviction"} {
		wantDenied(t, play(t, find(t, scenes, name), cases.DryRun), false)
	}
	if metrics(t, g).Sum("atmostone_read_failures_total", guard.Labels{"fact": "node"}) == 0 {
		t.Error("no failed read of a node was counted")
	}
}

// proxy stands between the guard and the API server, and sees its reads.
type proxy struct {
	kubeconfig string
	mu         sync.Mutex
	reads      []string
	instead    http.HandlerFunc
}

func newProxy(t *testing.T, cluster *controlplane.ControlPlane) *proxy {
	p := new(proxy)
	server, err := cluster.NewProxy(func(w http.ResponseWriter, r *http.Request, handler http.HandlerFunc) {
		byTheClock := strings.Contains(r.URL.Path, "admissionregistration") || strings.HasSuffix(r.URL.Path, history.Name) || isSweep(r.URL)
		if r.Method == http.MethodGet && !byTheClock {
			p.mu.Lock()
			p.reads = append(p.reads, r.URL.RequestURI())
			if p.instead != nil {
				handler = p.instead
			}
			p.mu.Unlock()
		}
		handler(w, r)
	})
	testutil.Must(t, err)
	t.Cleanup(server.Close)
	p.kubeconfig = server.Kubeconfig
	return p
}

// isSweep recognises the list of the marked volumes.
func isSweep(read *url.URL) bool {
	return read.Path == "/api/v1/persistentvolumes" && read.Query().Get("labelSelector") == trash.Selector
}

// reset returns the reads so far, and has later ones answered by instead, unless that is nil.
func (p *proxy) reset(instead http.HandlerFunc) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	reads := p.reads
	p.reads, p.instead = nil, instead
	slices.Sort(reads)
	return reads
}

func TestReads(t *testing.T) {
	t.Parallel()
	cluster := controlplane.ForTest(t, controlplane.Options{})
	scenes := stage(t, cluster, "reads", pick(t,
		"force on an Unreachable node", "force on a Gone node", "Ready Node deleted", "claim of a member in a full zone deleted"))
	silent, gone, node, zoned := scenes[0], scenes[1], scenes[2], scenes[3]
	p := newProxy(t, cluster)
	guard.ForTest(t, cluster, guard.Options{Kubeconfig: p.kubeconfig})

	for scene, want := range map[*cases.Scene]string{
		silent: "/api/v1/namespaces/$ns /api/v1/nodes/$node",
		node:   "/api/v1/pods?fieldSelector=spec.nodeName%3D$node&limit=250&resourceVersion=0 /apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/$node",
	} {
		t.Run("only what the decision needs, every time: "+scene.Case.Name, func(t *testing.T) {
			for range 2 {
				p.reset(nil)
				play(t, scene, cases.DryRun)
				if got := strings.Join(p.reset(nil), " "); got != scene.Expand(want) {
					t.Errorf("read %s\nwant %s", got, scene.Expand(want))
				}
			}
		})
	}
	t.Run("nodes are counted in and out of the zone", func(t *testing.T) {
		// The zones have 12 nodes, and two other scenes have one each.
		wantText(t, play(t, zoned, cases.DryRun).Refusal, "3 nodes there and 11 outside it")
	})
	t.Run("a read that hangs is answered before the API server gives up", func(t *testing.T) {
		p.reset(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		for _, scene := range []*cases.Scene{gone, zoned} {
			result := play(t, scene, cases.DryRun)
			wantDenied(t, result, true)
			wantText(t, result.Refusal, "could not read", "deadline exceeded")
		}
	})
	t.Run("a 404 that is not the API server's does not make a node Gone", func(t *testing.T) {
		p.reset(http.NotFound)
		wantText(t, play(t, silent, cases.DryRun).Refusal, "which could not be read")
	})
}

func TestPostgresCRDMayComeLater(t *testing.T) {
	t.Parallel()
	cluster := controlplane.ForTest(t, controlplane.Options{})
	g := guard.ForTest(t, cluster, guard.Options{})
	_, err := cluster.Apply(t.Context(), `
apiVersion: v1
kind: Node
metadata: {name: n1}
status: {conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: pg-1, labels: {cnpg.io/podRole: instance, cnpg.io/cluster: pg}}
spec: {nodeName: n1, containers: [{name: db, image: localhost/db}]}`)
	testutil.Must(t, err)
	output, _ := cluster.Kubectl(t.Context(), "delete", "pod", "pg-1", "--force")
	wantText(t, output, "which is Ready", "--now")
	if failed := metrics(t, g).Sum("atmostone_read_failures_total", nil); failed != 0 {
		t.Errorf("a missing CRD counted as %v failed reads", failed)
	}

	stage(t, cluster, "crds", nil)
	const manifest = `{"apiVersion": "postgresql.cnpg.io/v1", "kind": "Cluster", "metadata": {"name": "pg", "annotations": {"cnpg.io/fencedInstances": %q}}}`
	testutil.Await(t, "the malformed fence to be refused", func(ctx context.Context) error {
		output, _ := cluster.Apply(ctx, fmt.Sprintf(manifest, "pg-1"))
		return testutil.Unless(guard.Refused(output), "kubectl printed %q", output)
	})
	_, err = cluster.Apply(t.Context(), fmt.Sprintf(manifest, `["pg-1"]`))
	testutil.Must(t, err)
	wantText(t, kubectl(t, cluster, "delete", "pod", "pg-1", "--force"), "the instance is fenced", "force deleted")
}

func TestAClaimDeleteReadsNoPodOfADeployment(t *testing.T) {
	t.Parallel()
	cluster := controlplane.ForTest(t, controlplane.Options{})
	scenes := stage(t, cluster, "lists", pick(t, "claim of a Deployment's pod deleted", "claim that a set names deleted"))
	p := newProxy(t, cluster)
	guard.ForTest(t, cluster, guard.Options{Kubeconfig: p.kubeconfig})
	for i, wantLists := range []bool{true, false} {
		p.reset(nil)
		play(t, scenes[i], cases.DryRun)
		lists := slices.DeleteFunc(p.reset(nil), func(read string) bool { return !strings.Contains(read, "/pods?") })
		if len(lists) > 0 != wantLists {
			t.Errorf("%s: listed %v", scenes[i].Case.Name, lists)
		}
		for _, list := range lists {
			if pods := kubectl(t, cluster, "get", "--raw", list); strings.Contains(pods, "pg-0") {
				t.Errorf("%s has the Deployment's pod", list)
			}
		}
	}
}

func TestAFrozenConnectionCostsOneRead(t *testing.T) {
	t.Parallel()
	var newest atomic.Pointer[freezable]
	config := rest.CopyConfig(controlplane.ForTest(t, controlplane.Options{}).Config)
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		connection, err := new(net.Dialer).DialContext(ctx, network, address)
		newest.Store(&freezable{Conn: connection})
		return newest.Load(), err
	}
	source, err := cluster.New(config, cluster.Options{})
	testutil.Must(t, err)
	read := func() error {
		_, err := source.Read(t.Context(), policy.Query{Kind: kinds.Namespace, Name: "default"})
		return err
	}
	testutil.Must(t, read())
	newest.Load().frozen.Store(true)
	if read() == nil {
		t.Fatal("the connection did not freeze")
	}
	testutil.Must(t, read())
}

// freezable loses what is written to it once it is frozen.
type freezable struct {
	net.Conn
	frozen atomic.Bool
}

func (f *freezable) Write(data []byte) (int, error) {
	if f.frozen.Load() {
		return len(data), nil
	}
	return f.Conn.Write(data)
}
