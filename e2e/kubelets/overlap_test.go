//go:build e2e

package kubelets

import (
	"context"
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/e2e/internal/rig"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/internal/history"
)

// A person says of three machines that they are off. Only one is.
func TestAWrongWordIsReportedAfterwards(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Options{Nodes: 4})
	var (
		forced  = &set{namespace: "forced", home: c.Nodes[0], tweak: stamping}
		tainted = &set{namespace: "tainted", home: c.Nodes[0], tweak: stamping}
		deleted = &set{namespace: "node-deleted", home: c.Nodes[1], tweak: stamping}
		off     = &set{namespace: "off", home: c.Nodes[2]}
		wrong   = []*set{forced, tainted, deleted}
	)
	c.deploy(t, forced, tainted, deleted, off)
	g := c.startGuard(t)
	c.cutOffHomes(t)
	testutil.Must(t, off.home.PowerOff(t.Context()))

	c.do(t, "annotate node n2 ack-at-most-one-risk=true")
	c.do(t, "delete node n2")
	c.do(t, "-n forced annotate pod db-0 ack-at-most-one-risk=true atmostone.io/ack-reason=INC-7")
	c.do(t, "%s", forced.expand(force))
	c.do(t, "taint node n1 n3 %s", outOfService)
	for _, s := range wrong {
		s.journal().awaitTwoWriters(t)
	}
	off.awaitRecovery(t)
	awaitGauge(t, g, "atmostone_open_releases", 4)

	t.Log("the guard is lost, and another takes over")
	g.Kill()
	g = c.startGuard(t)
	reconnected := time.Now()
	testutil.Must(t, forced.home.Reconnect(t.Context()))
	testutil.Must(t, deleted.home.Reconnect(t.Context()))
	testutil.Must(t, off.home.PowerOn(t.Context()))
	awaitGauge(t, g, "atmostone_open_releases", 0)
	awaitGauge(t, g, "atmostone_overlaps", 3)
	t.Logf("all were reported %s after the nodes were reconnected", time.Since(reconnected).Round(time.Second))
	awaitGauge(t, g, "atmostone_out_of_service_ready_nodes", 2)

	for _, s := range wrong {
		first, last := s.secondsOfTwoWriters(t)
		o := s.fate(t).Overlap
		if o == nil || !o.Certain || o.From.Unix() > first || o.Until.Unix() <= last {
			t.Fatalf("%s had two writers from %d to %d, and the history has %+v", s.namespace, first, last, o)
		}
		t.Logf("%s: %d s on the disk, %s reported", s.namespace, last-first, o.Until.Sub(o.From))
		testutil.Await(t, "the Event on the new pod", func(context.Context) error {
			out := s.do(t, "-n %s describe pod db-0", s.namespace)
			return testutil.Unless(strings.Contains(out, s.namespace+"/db-0 ran twice"), "%s", out)
		})
	}
	expectWords(t, c.do(t, "describe node n1"), "tainted/db-0 ran twice")
	if lines := strings.Count(g.Logs(), `"msg":"overlap"`); lines != len(wrong) {
		t.Errorf("%d overlaps gave %d log lines", len(wrong), lines)
	}
	if fate := off.fate(t); fate.Release != history.Rebooted || fate.Overlap != nil {
		t.Errorf("the machine that was off gave %+v", fate)
	}

	t.Log("with no guard, the history still has it, and its own command, with a reason, ends one alert")
	g.Kill()
	out, _ := c.plugin(t, "history -n forced")
	t.Log(out)
	expectWords(t, out, "Reason given: INC-7")
	_, mark, _ := strings.Cut(out, "kubectl atmostone ")
	mark, _, _ = strings.Cut(mark, "\n")
	_, err := c.plugin(t, strings.Replace(mark, "what was checked", "the journal is whole", 1))
	testutil.Must(t, err)
	g = c.startGuard(t)
	awaitGauge(t, g, "atmostone_overlaps", 2)
	c.do(t, "taint node n1 n3 %s-", outOfService)
	awaitGauge(t, g, "atmostone_out_of_service_ready_nodes", 0)
}

func awaitGauge(t *testing.T, g *guard.Guard, name string, want float64) {
	t.Helper()
	testutil.Await(t, name, func(ctx context.Context) error {
		metrics, err := g.Metrics(ctx)
		return testutil.Unless(err == nil && metrics.Sum(name, nil) == want, "it is %v, want %v (%v)", metrics.Sum(name, nil), want, err)
	})
}

// stamping has each pod also write the time, to a file of its own.
func stamping(s *appsv1.StatefulSet) {
	s.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(5))
	s.Spec.Template.Spec.Containers[0].Command[2] = strings.Replace(writer, "do ", `do date +%s >>"/volume/$POD_UID"; `, 1)
}

// secondsOfTwoWriters returns the time of the new pod's first write, and of the old one's last.
func (s *set) secondsOfTwoWriters(t *testing.T) (first, last int64) {
	t.Helper()
	stamps := func(uid string) []string {
		text, err := os.ReadFile(s.Volume + "/" + uid)
		testutil.Must(t, err)
		return strings.Fields(string(text))
	}
	second := s.awaitWriter(t, s.spare, s.first)
	testutil.Await(t, "the old pod to stop", func(context.Context) error {
		old, fresh := stamps(string(s.first)), stamps(string(second))
		first, _ = strconv.ParseInt(fresh[0], 10, 64)
		last, _ = strconv.ParseInt(old[len(old)-1], 10, 64)
		now, err := strconv.ParseInt(fresh[len(fresh)-1], 10, 64)
		return testutil.Unless(err == nil && now > last+2, "it wrote at %d, and it is %d (%v)", last, now, err)
	})
	return first, last
}

func (s *set) fate(t *testing.T) history.Fate {
	t.Helper()
	out, _ := s.plugin(t, "history pod/db-0 -o json -n "+s.namespace) // An overlap gives the exit code 1.
	var h history.History
	testutil.Must(t, json.Unmarshal([]byte(out), &h))
	for m := range h.Members() {
		if m.UID == s.first {
			return m.Fate
		}
	}
	t.Fatalf("the history lacks %s:\n%s", s.first, out)
	return history.Fate{}
}
